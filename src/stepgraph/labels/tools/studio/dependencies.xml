<View>
  <Style>.lsf-htx-richtext { line-height: 2.8; padding-left: 3em }</Style>
  <Header value="$title" size="3"/>
  <Header value="Mark the steps' numbers. Draw a relation from each step to the later steps that need it." size="5"/>
  <Labels name="step" toName="text">
    <Label value="Step" background="#0b62c4"/>
    <Label value="Not a step" background="#c62828"/>
  </Labels>
  <Text name="text" value="$text" granularity="word"/>
  <Header value="How sure are you?" size="5"/>
  <Rating name="confidence" toName="text" maxRating="5"/>
</View>
