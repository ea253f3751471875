<View>
  <Style>.lsf-htx-richtext { line-height: 2 }</Style>
  <Header value="$title" size="3"/>
  <Header value="Mark each ingredient, material and tool. Box it in its step's photo, and draw a relation between the two." size="5"/>
  <View style="display: flex; gap: 1.5em; align-items: start">
    <View style="flex: 1; min-width: 0">
      <Labels name="entity" toName="text"><Label value="Entity" background="#e0a800"/></Labels>
      <Text name="text" value="$text"/>
    </View>
    <View style="flex: 1; min-width: 0; position: sticky; top: 0">
      <RectangleLabels name="box" toName="photo" canRotate="false"><Label value="Box" background="#0b62c4"/></RectangleLabels>
      <Image name="photo" valueList="$photos" maxWidth="100%" defaultZoom="auto" zoomControl="true"/>
    </View>
  </View>
  <Choices name="nothing" toName="text" choice="multiple"><Choice value="No entities"/></Choices>
  <Header value="How sure are you?" size="5"/>
  <Rating name="confidence" toName="text" maxRating="5"/>
</View>
