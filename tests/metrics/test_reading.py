"""Evaluation of texts, classes and order."""

import json
import pickle

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import quadnms
from quadnms import Evaluation, Page, evaluate, io
from quadnms._cli import main
from tools.record_release import RECORDS
from tools.samples import rectangles


def page(places, **fields):
    return Page(rectangles(50 * np.array(places), 0, 40, 10).reshape(-1, 4, 2), **fields)


@pytest.mark.parametrize(
    ("found", "true", "is_right"),
    [
        ("exit", "EXIT", True),
        ("exit", "exit!", True),
        ("exit)", "(exit)", True),
        ("exit", '"exit"', True),
        ("cafe\u0301", "CAF\u00c9", True),
        ("exit", "exit!!", False),
        ("exit!", "exit", False),
        ("its", "it's", False),
        ("", "exit", False),
        ("exit", "", False),
    ],
)
def test_the_end_to_end_rule(found, true, is_right):
    pages = page([0], texts=[found]), page([0], texts=[true])
    assert evaluate(*pages, match="text") == Evaluation(is_right, 1, 1)
    assert evaluate(*pages).f_score == 1


def test_a_misread_prediction_uses_up_its_region():
    assert evaluate(page([0, 0], texts=["b", "a"]), page([0], texts=["a"]), match="text") == Evaluation(
        0, 2, 1
    )


def test_character_errors_are_levenshteins():
    rng = np.random.default_rng(0)
    for _ in range(200):
        found, true = (
            "".join(rng.choice(list("abA 出"), rng.integers(rng.choice([4, 150])))) for _ in range(2)
        )
        result = evaluate(page([0], texts=[found]), page([0], texts=[true]))
        assert (result.n_character_errors, result.n_characters) == (
            Levenshtein.distance(found, true),
            len(true),
        )


def test_missed_and_invented_text_is_wrong_and_ignored_text_is_not():
    found, true = (
        page([0, 2, 3], texts=["kitten", "any", "xy"]),
        page([0, 1, 2], texts=["sitting", "abc", "###"]),
    )
    assert evaluate(found, true).character_error_rate == (3 + 3 + 2) / 10
    assert evaluate([found, []], [true, true], match="text").character_error_rate == (8 + 10) / 20
    assert evaluate([page([0]), []], [true, true]).character_error_rate is None


def test_labels_have_no_error_rate():
    planes = page([0], texts=["plane"], classes=["plane"])
    assert evaluate(planes, planes).character_error_rate is None


def test_classes_match_apart():
    found = page([0, 0, 1, 2, 3], classes=["seal", "text", "text", "logo", "text"])
    true = page([0, 0, 1, 2, 3], classes=["text", "seal", "text", "text", "seal"], ignore=[0, 0, 0, 0, 1])
    each = {"logo": Evaluation(0, 1, 0), "seal": Evaluation(1, 1, 1), "text": Evaluation(2, 2, 3)}
    by_shape, by_class = evaluate(found, true), evaluate(found, true, match="class")
    assert (by_shape, by_class) == (Evaluation(4, 4, 4), Evaluation(3, 4, 4))
    assert by_shape.by_class == by_class.by_class == each
    total = sum([by_class, evaluate([], page([0], classes=["text"]), match="class")])
    assert total.by_class == each | {"text": Evaluation(2, 2, 4)}
    assert pickle.loads(pickle.dumps(total)).by_class == total.by_class
    read = evaluate(found.with_texts([*"abcde"]), true.with_texts([*"baxde"]), match="text")
    assert read.by_class == each | {"text": Evaluation(1, 2, 3)}


def test_a_result_of_one_class_has_it():
    found = quadnms.Detections(page([0]).quads, np.ones(1), np.zeros(1, int), np.zeros(1, int))
    assert [evaluate(found, page([0], classes=[name]), match="class").f_score for name in "01"] == [1, 0]


def test_successors():
    true = page(range(6), line_ids=[0, 0, 0, 1, 1, 1])
    assert evaluate(quadnms.arrange(page([3, 1, 0, 5, 4, 2])), true).successors_kept == 1
    assert evaluate(page([3, 4, 5, 0, 1, 2], block_ids=[0] * 6), true).successors_kept == 4 / 5
    assert evaluate(page([0, 9, 1, 3, 5, 4], block_ids=[0] * 6), true).successors_kept == 2 / 4
    assert evaluate(page(range(6)), true).successors_kept is None


@pytest.mark.parametrize(("match", "field"), [("text", "texts"), ("class", "classes")])
def test_asking_for_what_a_page_lacks(match, field):
    full = page([0], **{field: ["a"]})
    with pytest.raises(ValueError, match=f"needs {field}, and page 1 of the predictions has none"):
        evaluate([full, page([0])], [full, full], match=match)
    with pytest.raises(ValueError, match=r"'a\.txt' of the truth has none"):
        evaluate(full, page([0], name="a.txt"), match=match)
    with pytest.raises(ValueError, match="match must be one of"):
        evaluate(full, full, match=field)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_old_pickles_add_and_print(release):
    old = pickle.loads((RECORDS / release / "Evaluation.pickle").read_bytes())
    assert old + old == Evaluation(4, 6, 4) and old.by_class is old.character_error_rate is None
    assert str(old).endswith("2 true regions)")


def test_the_command(tmp_path, capsys):
    fields = {"classes": ["a", "b\x1b"], "line_ids": [0, 1]}
    paths = [str(tmp_path / name) for name in ("found.json", "true.json", "bare.json")]
    pages = (
        page([0, 1], texts=["one", "tvo"], **fields),
        page([0, 1], texts=["one", "two"], **fields),
        page([0]),
    )
    for path, content in zip(paths, pages, strict=True):
        io.write(path, content)
    assert main(["eval", *paths[:2], "--match", "text", "--json", "--per-page"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["f_score"], figures["character_error_rate"], figures["successors_kept"]) == (
        0.5,
        1 / 6,
        1,
    )
    assert figures["by_class"]["a"]["recall"] == figures["pages"][0]["by_class"]["a"]["recall"] == 1
    assert main(["eval", *paths[:2], "--match", "class"]) == 0
    first, second, total = capsys.readouterr().out.splitlines()
    assert first.startswith("class a: precision 1.0") and "\x1b" not in second
    assert total.endswith("character error rate 0.1667, successors kept 1.0000")
    assert main(["eval", paths[2], paths[1], "--match", "text"]) != 0
    assert "needs texts" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["res_1.txt", "1.txt"])
def test_a_page_that_reads_only_numbers_has_texts(tmp_path, capsys, name):
    rows = "0,0,40,0,40,12,0,12,1984\n0,20,40,20,40,32,0,32,{}\n"
    (tmp_path / name).write_text(rows.format(7))
    (tmp_path / "gt_1.txt").write_text(rows.format(1))
    assert main(["eval", str(tmp_path / name), str(tmp_path / "gt_1.txt"), "--match", "text", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["f_score"], figures["character_error_rate"]) == (0.5, 1 / 5)
