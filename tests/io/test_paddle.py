"""PaddleOCR's Label.txt."""

from tests.io.samples import QUAD


def test_paddle_names_repeat_and_may_have_lost_their_tab(read):
    regions = f'[{{"transcription": "###", "points": [{QUAD}], "difficult": false}}]'
    spreadsheet = '"' + regions.replace('"', '""') + '"'
    pages = read(f"Labels\nmy a.jpg\t{regions}\nmy a.jpg    {regions}\nmy a.jpg\t{spreadsheet}\n")
    assert [(page.name, page.ignore.tolist()) for page in pages] == [("my a.jpg", [True])] * 3


def test_a_star_is_ignored_in_this_format_alone(read):
    texts = ["*", "###", "**", "a*"]
    regions = ", ".join(f'{{"transcription": "{text}", "points": [{QUAD}]}}' for text in texts)
    (page,) = read(f"a.jpg\t[{regions}]\n")
    assert (page.texts, page.ignore.tolist()) == (texts, [True, True, False, False])
    assert read(f"{QUAD},*\n")[0].ignore.tolist() == [False]
