"""What PAGE XML and hOCR share: safe parsing and exact writing."""

import re
from xml.etree.ElementTree import Element, ParseError, indent, tostring

from quadnms.io._page import FormatError, Page, brief
from quadnms.io._source import Source

#: XML 1.0 has no way to write these, not even as references.
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DECLARED = re.compile(rb"<\?xml[^>]*encoding\s*=\s*.([\w.-]+)")


def parse_xml(source: Source) -> Element:
    """The root, with the namespace taken off every tag. A file that declares an entity is refused."""
    from defusedxml import DefusedXmlException, ElementTree

    if not source.content.strip():
        raise FormatError(f"{source.path}: expected XML, and the file is empty")
    # The parser itself knows no encoding of several bytes, such as GBK, other than the UTFs.
    if not source.encoding and (declared := _DECLARED.match(source.content)):
        source.encoding = declared[1].decode()
    try:
        root = ElementTree.fromstring(source.text if source.encoding else source.content)
    except DefusedXmlException:
        raise FormatError(
            f"{source.path}: the XML declares an entity, and those are never expanded"
        ) from None
    except FormatError:
        raise
    except (ParseError, ValueError, LookupError) as error:
        raise FormatError(
            f"{source.path}: not valid XML: {error}. If it is not in the encoding that it declares, name "
            "the right one with encoding= (--encoding)"
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def to_xml(root: Element) -> str:
    indent(root)
    body = tostring(root, "unicode").replace("\r", "&#13;")  # any parser makes a bare one a line feed
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def require_xml_text(page: Page, format: str) -> None:
    for row, text in enumerate([page.name, *(page.texts or [])], -1):
        if found := _FORBIDDEN.search(text):
            place = "the page's name" if row < 0 else f"row {row}"
            raise ValueError(
                f"the {format} format cannot hold the character {found[0]!r} of {brief(text)} in {place}: "
                "write JSON instead"
            )
