<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
  <Metadata>
    <Creator>quadnms</Creator>
    <Created>2026-12-26T09:37:08+00:00</Created>
    <LastChange>2026-12-26T09:37:08+00:00</LastChange>
  </Metadata>
  <Page imageFilename="scans/seal 1.jpg" imageWidth="400" imageHeight="200">
    <ReadingOrder>
      <OrderedGroup id="order">
        <RegionRefIndexed index="0" regionRef="r0" />
        <RegionRefIndexed index="1" regionRef="r1" />
      </OrderedGroup>
    </ReadingOrder>
    <TextRegion id="r0">
      <Coords points="200,10 260,10 260,30 230,40 100,70 20,70 10,60 40,30" />
      <TextLine id="r0l0">
        <Coords points="200,10 260,10 230,40 100,70 20,70 10,60 40,30" />
        <Word id="r0l0w0">
          <Coords points="200,10 260,10 230,40" conf="0.9375" />
          <TextEquiv>
            <Unicode>Café, "Zoë"</Unicode>
          </TextEquiv>
        </Word>
        <Word id="r0l0w1">
          <Coords points="10,60 40,30 80,30 110,60 100,70 75,45 45,45 20,70" conf="1" />
          <TextEquiv>
            <Unicode>2015</Unicode>
          </TextEquiv>
        </Word>
        <TextEquiv>
          <Unicode>Café, "Zoë" 2015</Unicode>
        </TextEquiv>
      </TextLine>
      <TextLine id="r0l1">
        <Coords points="200,10 260,10 260,30 200,30" />
        <Word id="r0l1w0" custom="ignore {value:true;}">
          <Coords points="200,10 260,10 260,30 200,30" conf="0.5" />
          <TextEquiv>
            <Unicode>###</Unicode>
          </TextEquiv>
        </Word>
        <TextEquiv>
          <Unicode>###</Unicode>
        </TextEquiv>
      </TextLine>
      <TextEquiv>
        <Unicode>Café, "Zoë" 2015
###</Unicode>
      </TextEquiv>
    </TextRegion>
    <TextRegion id="r1">
      <Coords points="5,100 50,100 50,120 5,120" />
      <TextLine id="r1l0">
        <Coords points="5,100 50,100 50,120 5,120" />
        <Word id="r1l0w0">
          <Coords points="5,100 50,100 50,120 5,120" conf="0.25" />
          <TextEquiv>
            <Unicode>出口</Unicode>
          </TextEquiv>
        </Word>
        <TextEquiv>
          <Unicode>出口</Unicode>
        </TextEquiv>
      </TextLine>
      <TextEquiv>
        <Unicode>出口</Unicode>
      </TextEquiv>
    </TextRegion>
  </Page>
</PcGts>
