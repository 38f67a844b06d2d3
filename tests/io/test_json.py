"""Our own JSON."""

import pytest

from quadnms import io
from tests.io.samples import QUAD


def test_a_later_format_version_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"format": "quadnms", "version": 4, "pages": []}')
    with pytest.raises(io.FormatError, match=r"a\.json.*up to 3, got 4: upgrade"):
        io.read(tmp_path / "a.json")


def test_a_bare_list_is_one_page_and_a_star_is_a_text_there(read):
    (page,) = read(f'[{{"points": [{QUAD}], "text": "*"}}]', "a.json")
    assert (page.name, page.texts, page.ignore.tolist()) == ("a.json", ["*"], [False])
