<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v3#" xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://www.loc.gov/standards/alto/ns-v3# http://www.loc.gov/alto/v3/alto-3-0.xsd">
	<Description>
		<MeasurementUnit>pixel</MeasurementUnit>
		<sourceImageInformation>
			<fileName>scan.tif</fileName>
		</sourceImageInformation>
		<OCRProcessing ID="OCR_0">
			<ocrProcessingStep>
				<processingSoftware>
					<softwareName>tesseract 5.3.0</softwareName>
				</processingSoftware>
			</ocrProcessingStep>
		</OCRProcessing>
	</Description>
	<Layout>
		<Page WIDTH="420" HEIGHT="160" PHYSICAL_IMG_NR="0" ID="page_0">
			<PrintSpace HPOS="0" VPOS="0" WIDTH="420" HEIGHT="160">
				<ComposedBlock ID="cblock_0" HPOS="32" VPOS="25" WIDTH="279" HEIGHT="65">
					<TextBlock ID="block_0" HPOS="32" VPOS="25" WIDTH="279" HEIGHT="65">
						<TextLine ID="line_0" HPOS="32" VPOS="25" WIDTH="259" HEIGHT="27">
							<String ID="string_0" HPOS="32" VPOS="26" WIDTH="49" HEIGHT="26" WC="0.96" CONTENT="Say"/><SP WIDTH="12" VPOS="26" HPOS="81"/>
							<String ID="string_1" HPOS="93" VPOS="25" WIDTH="88" HEIGHT="21" WC="0.95" CONTENT="&quot;hello&quot;"/><SP WIDTH="13" VPOS="25" HPOS="181"/>
							<String ID="string_2" HPOS="194" VPOS="27" WIDTH="26" HEIGHT="19" WC="0.96" CONTENT="to"/><SP WIDTH="13" VPOS="27" HPOS="220"/>
							<String ID="string_3" HPOS="233" VPOS="26" WIDTH="58" HEIGHT="20" WC="0.96" CONTENT="R&amp;D"/>
						</TextLine>
						<TextLine ID="line_1" HPOS="32" VPOS="64" WIDTH="279" HEIGHT="26">
							<String ID="string_4" HPOS="32" VPOS="67" WIDTH="25" HEIGHT="19" WC="0.96" CONTENT="at"/><SP WIDTH="11" VPOS="67" HPOS="57"/>
							<String ID="string_5" HPOS="68" VPOS="65" WIDTH="44" HEIGHT="21" WC="0.96" CONTENT="the"/><SP WIDTH="12" VPOS="65" HPOS="112"/>
							<String ID="string_6" HPOS="124" VPOS="64" WIDTH="68" HEIGHT="26" WC="0.96" CONTENT="Café,"/><SP WIDTH="13" VPOS="64" HPOS="192"/>
							<String ID="string_7" HPOS="205" VPOS="65" WIDTH="38" HEIGHT="21" WC="0.96" CONTENT="for"/><SP WIDTH="11" VPOS="65" HPOS="243"/>
							<String ID="string_8" HPOS="254" VPOS="66" WIDTH="57" HEIGHT="20" WC="0.96" CONTENT="1.50"/>
						</TextLine>
					</TextBlock>
				</ComposedBlock>
				<GraphicalElement ID="cblock_1" HPOS="10" VPOS="129" WIDTH="401" HEIGHT="3"></GraphicalElement >
			</PrintSpace>
		</Page>
		<Page WIDTH="120" HEIGHT="340" PHYSICAL_IMG_NR="1" ID="page_1">
			<PrintSpace HPOS="0" VPOS="0" WIDTH="120" HEIGHT="340">
				<ComposedBlock ID="cblock_0" HPOS="34" VPOS="31" WIDTH="61" HEIGHT="252">
					<TextBlock ID="block_0" HPOS="34" VPOS="31" WIDTH="61" HEIGHT="252">
						<TextLine ID="line_0" HPOS="68" VPOS="32" WIDTH="27" HEIGHT="251">
							<String ID="string_0" HPOS="74" VPOS="32" WIDTH="21" HEIGHT="98" WC="0.96" CONTENT="Second"/><SP WIDTH="-27" VPOS="32" HPOS="95"/>
							<String ID="string_1" HPOS="68" VPOS="145" WIDTH="21" HEIGHT="66" WC="0.96" CONTENT="page"/><SP WIDTH="-15" VPOS="145" HPOS="89"/>
							<String ID="string_2" HPOS="74" VPOS="224" WIDTH="21" HEIGHT="59" WC="0.94" CONTENT="here"/>
						</TextLine>
						<TextLine ID="line_1" HPOS="34" VPOS="31" WIDTH="21" HEIGHT="243">
							<String ID="string_3" HPOS="34" VPOS="31" WIDTH="21" HEIGHT="89" WC="0.96" CONTENT="turned"/><SP WIDTH="-21" VPOS="31" HPOS="55"/>
							<String ID="string_4" HPOS="34" VPOS="133" WIDTH="15" HEIGHT="31" WC="0.95" CONTENT="on"/><SP WIDTH="-15" VPOS="133" HPOS="49"/>
							<String ID="string_5" HPOS="34" VPOS="178" WIDTH="21" HEIGHT="29" WC="0.94" CONTENT="its"/><SP WIDTH="-21" VPOS="178" HPOS="55"/>
							<String ID="string_6" HPOS="34" VPOS="218" WIDTH="21" HEIGHT="56" WC="0.96" CONTENT="side"/>
						</TextLine>
					</TextBlock>
				</ComposedBlock>
			</PrintSpace>
		</Page>
	</Layout>
</alto>
