<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
  <Metadata>
    <Creator>quadnms</Creator>
    <Created>2026-12-31T06:28:55+00:00</Created>
    <LastChange>2026-12-31T06:28:55+00:00</LastChange>
  </Metadata>
  <Page imageFilename="scans/page 1.jpg" imageWidth="400" imageHeight="200">
    <ReadingOrder>
      <OrderedGroup id="order">
        <RegionRefIndexed index="0" regionRef="r0" />
        <RegionRefIndexed index="1" regionRef="r1" />
      </OrderedGroup>
    </ReadingOrder>
    <TextRegion id="r0">
      <Coords points="10,20 180,20 180,50 80,90 10,90 9,48" />
      <TextLine id="r0l0">
        <Coords points="10,20 180,20 180,50 110,50 9,48" />
        <Word id="r0l0w0">
          <Coords points="10,20 110,22 110,50 9,48" conf="0.9375" />
          <TextEquiv>
            <Unicode>Café</Unicode>
          </TextEquiv>
        </Word>
        <Word id="r0l0w1">
          <Coords points="120,20 180,20 180,50 120,50" conf="1" />
          <TextEquiv>
            <Unicode>2015</Unicode>
          </TextEquiv>
        </Word>
        <TextEquiv>
          <Unicode>Café 2015</Unicode>
        </TextEquiv>
      </TextLine>
      <TextLine id="r0l1">
        <Coords points="10,60 80,60 80,90 10,90" />
        <Word id="r0l1w0" custom="ignore {value:true;}">
          <Coords points="10,60 80,60 80,90 10,90" conf="0.5" />
          <TextEquiv>
            <Unicode>出口</Unicode>
          </TextEquiv>
        </Word>
        <TextEquiv>
          <Unicode>出口</Unicode>
        </TextEquiv>
      </TextLine>
      <TextEquiv>
        <Unicode>Café 2015
出口</Unicode>
      </TextEquiv>
    </TextRegion>
    <TextRegion id="r1">
      <Coords points="40,130 80,130 110,160 100,170 20,170 10,160" />
      <TextLine id="r1l0">
        <Coords points="40,130 80,130 110,160 100,170 20,170 10,160" />
        <Word id="r1l0w0">
          <Coords points="10,160 40,130 80,130 110,160 100,170 75,145 45,145 20,170" conf="0.25" />
          <TextEquiv>
            <Unicode>&lt;b&gt;</Unicode>
          </TextEquiv>
        </Word>
        <TextEquiv>
          <Unicode>&lt;b&gt;</Unicode>
        </TextEquiv>
      </TextLine>
      <TextEquiv>
        <Unicode>&lt;b&gt;</Unicode>
      </TextEquiv>
    </TextRegion>
  </Page>
</PcGts>
