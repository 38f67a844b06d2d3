"""DOTA's label files."""

from tests.io.samples import QUAD


def test_dota(read):
    quad = QUAD.replace(",", " ")
    for title in ("", "imagesource:GoogleEarth\r\ngsd:0.146\r\n"):
        (page,) = read(f"{title}{quad} plane 0\r\n{quad} ship\r\n{quad} ship 2\r\n")
        assert (page.texts, page.ignore.tolist()) == (["plane", "ship", "ship"], [False, False, True])
    assert len(read("imagesource:GoogleEarth\ngsd:null\n")[0]) == 0
    assert read(f"{quad} Gate 1\n", format="icdar")[0].texts == ["Gate 1"]
    assert read(f"{quad} Gate 1\n", ninth="text")[0].texts == ["Gate 1"]
