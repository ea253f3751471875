<View>
  <Style>.lsf-htx-richtext { line-height: 2 }</Style>
  <Header value="$title" size="3"/>
  <Header value="Mark each ingredient, material and tool that a step names." size="5"/>
  <Labels name="entity" toName="text"><Label value="Entity" background="#e0a800"/></Labels>
  <Text name="text" value="$text"/>
  <Choices name="nothing" toName="text" choice="multiple"><Choice value="No entities"/></Choices>
  <Header value="How sure are you?" size="5"/>
  <Rating name="confidence" toName="text" maxRating="5"/>
</View>
