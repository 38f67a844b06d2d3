<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
  <Metadata>
    <Creator>quadnms</Creator>
    <Created>2026-12-31T08:15:32+00:00</Created>
    <LastChange>2026-12-31T08:15:32+00:00</LastChange>
  </Metadata>
  <Page imageFilename="page.png" imageWidth="400" imageHeight="200" orientation="-0.5" readingDirection="right-to-left" imageXResolution="300.0" imageYResolution="300.0" imageResolutionUnit="PPI">
    <ReadingOrder>
      <OrderedGroup id="order">
        <RegionRefIndexed index="0" regionRef="r0" />
        <RegionRefIndexed index="1" regionRef="r1" />
      </OrderedGroup>
    </ReadingOrder>
    <TextRegion id="r0" custom="structure {type:title;}">
      <Coords points="30,2 50,5 50,15 10,15 10,5" />
      <TextLine id="r0l0">
        <Coords points="30,2 50,5 50,15 10,15 10,5" />
        <Word id="r0l0w0">
          <Coords points="10,5 30,2 50,5 50,15 10,15" conf="0.75" />
          <TextEquiv conf="0.5">
            <Unicode>Café</Unicode>
          </TextEquiv>
        </Word>
        <TextEquiv>
          <Unicode>Café</Unicode>
        </TextEquiv>
      </TextLine>
      <TextEquiv>
        <Unicode>Café</Unicode>
      </TextEquiv>
    </TextRegion>
    <TableRegion id="r1" rows="1" columns="2">
      <Coords points="0,25 120,25 120,55 0,55" />
      <TextRegion id="r1c0">
        <Coords points="10,30 50,30 50,40 10,40" />
        <Roles>
          <TableCellRole rowIndex="0" columnIndex="0" rowSpan="1" colSpan="1" />
        </Roles>
        <TextLine id="r1c0l0" custom="tableLine {index:0; part:0;}">
          <Coords points="10,30 50,30 50,40 10,40" />
          <Word id="r1c0l0w0">
            <Coords points="10,30 50,30 50,40 10,40" conf="0.25" />
            <TextEquiv conf="1">
              <Unicode>a|b</Unicode>
            </TextEquiv>
          </Word>
          <TextEquiv>
            <Unicode>a|b</Unicode>
          </TextEquiv>
        </TextLine>
        <TextEquiv>
          <Unicode>a|b</Unicode>
        </TextEquiv>
      </TextRegion>
      <TextRegion id="r1c1">
        <Coords points="60,30 100,30 100,40 60,40" />
        <Roles>
          <TableCellRole rowIndex="0" columnIndex="1" rowSpan="1" colSpan="1" />
        </Roles>
        <TextLine id="r1c1l0" custom="tableLine {index:0; part:1;}">
          <Coords points="60,30 100,30 100,40 60,40" />
          <Word id="r1c1l0w0">
            <Coords points="60,30 100,30 100,40 60,40" conf="0.5" />
            <TextEquiv conf="0.25">
              <Unicode>1.50</Unicode>
            </TextEquiv>
          </Word>
          <TextEquiv>
            <Unicode>1.50</Unicode>
          </TextEquiv>
        </TextLine>
        <TextEquiv>
          <Unicode>1.50</Unicode>
        </TextEquiv>
      </TextRegion>
    </TableRegion>
  </Page>
</PcGts>
