<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
  <Description>
    <MeasurementUnit>pixel</MeasurementUnit>
    <sourceImageInformation>
      <fileName>page.png</fileName>
    </sourceImageInformation>
    <Processing ID="processing">
      <processingStepSettings>xdpi:300.0 ydpi:300.0</processingStepSettings>
    </Processing>
  </Description>
  <Tags>
    <LayoutTag ID="kind0" LABEL="title" />
    <LayoutTag ID="kind1" LABEL="table" />
  </Tags>
  <Layout>
    <Page ID="p1" PHYSICAL_IMG_NR="1" WIDTH="400" HEIGHT="200">
      <PrintSpace HPOS="0" VPOS="0" WIDTH="400" HEIGHT="200">
        <TextBlock ID="p1b0" HPOS="0" VPOS="0" WIDTH="80" HEIGHT="20" TAGREFS="kind0" ROTATION="359.5" BASEDIRECTION="rtl">
          <TextLine ID="p1b0l0" HPOS="10" VPOS="2" WIDTH="40" HEIGHT="13">
            <Shape>
              <Polygon POINTS="10 5 30 2 50 5 50 15 10 15" />
            </Shape>
            <String ID="p1b0l0w0" HPOS="10" VPOS="2" WIDTH="40" HEIGHT="13" CONTENT="Café" WC="0.5">
              <Shape>
                <Polygon POINTS="10 5 30 2 50 5 50 15 10 15" />
              </Shape>
            </String>
          </TextLine>
        </TextBlock>
        <TextBlock ID="p1b1" HPOS="0" VPOS="25" WIDTH="120" HEIGHT="30" TAGREFS="kind1" ROTATION="359.5" BASEDIRECTION="rtl">
          <TextLine ID="p1b1l0" HPOS="10" VPOS="30" WIDTH="90" HEIGHT="10">
            <String ID="p1b1l0w0" HPOS="10" VPOS="30" WIDTH="40" HEIGHT="10" CONTENT="a|b" WC="1" />
            <SP />
            <String ID="p1b1l0w1" HPOS="60" VPOS="30" WIDTH="40" HEIGHT="10" CONTENT="1.50" WC="0.25" />
          </TextLine>
        </TextBlock>
      </PrintSpace>
    </Page>
  </Layout>
</alto>
