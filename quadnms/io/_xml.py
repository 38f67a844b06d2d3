"""What PAGE XML and hOCR share: safe parsing, exact writing, and a page as blocks of lines of words."""

import re
from xml.etree.ElementTree import Element, ParseError, indent, tostring

from quadnms.io._page import FormatError, Page, brief
from quadnms.io._source import Source

#: XML 1.0 has no way to write these, not even as references.
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse_xml(source: Source) -> Element:
    """The root, with the namespace taken off every tag. A file that declares an entity is refused."""
    from defusedxml import DefusedXmlException, ElementTree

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


def to_xml(root: Element, *, doctype: str = "") -> str:
    indent(root)
    # An HTML parser takes <span/> for an opening tag. Any parser makes a bare carriage return a line feed.
    body = tostring(root, "unicode", short_empty_elements=not doctype).replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{doctype}{body}\n'


def require_xml_text(page: Page, format: str) -> None:
    for row, text in enumerate([page.name, *(page.texts or [])], -1):
        if found := _FORBIDDEN.search(text):
            place = "the page's name" if row < 0 else f"row {row}"
            raise ValueError(
                f"the {format} format cannot hold the character {found[0]!r} of {brief(text)} in {place}: "
                "write JSON instead"
            )


def nested_rows(page: Page) -> list[list[list[int]]]:
    """Each block's lines, and each line's rows. Blocks and lines come in the order of their first rows."""
    block_ids = [0] * len(page) if page.block_ids is None else page.block_ids.tolist()
    line_ids = range(len(page)) if page.line_ids is None else page.line_ids.tolist()
    blocks: dict[int, dict[int, list[int]]] = {}
    for row, (block, line) in enumerate(zip(block_ids, line_ids, strict=True)):
        blocks.setdefault(block, {}).setdefault(line, []).append(row)
    return [list(lines.values()) for lines in blocks.values()]
