<View>
  <Header value="$title" size="3"/>
  <Header value="Go through the photos, and tick the steps that each one shows, or No step." size="5"/>
  <View style="display: flex; gap: 1.5em; align-items: start">
    <View style="flex: 1; min-width: 0"><Image name="photo" valueList="$photos" maxWidth="100%" defaultZoom="auto"/></View>
    <View style="flex: 1; min-width: 0"><Choices name="shows" toName="photo" value="$steps" perItem="true" choice="multiple" required="true" requiredMessage="Tick the steps that this photo shows, or No step."><Choice value="No step" hotkey="0"/></Choices></View>
  </View>
  <Header value="How sure are you?" size="5"/>
  <Rating name="confidence" toName="photo" maxRating="5"/>
</View>
