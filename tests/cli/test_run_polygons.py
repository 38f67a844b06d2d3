"""`quadnms run --polygons`."""

import numpy as np
import pytest

import quadnms
from quadnms import io
from quadnms._cli import main
from tools import curved
from tools.samples import DATA

SEAL = str(DATA / "curved/seal_en.npz")


@pytest.mark.parametrize("name", ["out.json", "out.txt", "Label.txt", "out.xml"])
def test_outlines_are_written(tmp_path, name):
    options = ["--unclip-ratio", "0.5", "--draw", str(tmp_path / "out.png")]
    assert main(["run", SEAL, "--polygons", "-q", "-o", str(tmp_path / name), *options]) == 0
    prob = curved.stored("seal_en")["prob"]
    expected = quadnms.postprocess_db_polygons(prob, image_size=(480, 480), unclip_ratio=0.5)
    (page,) = io.read(tmp_path / name)
    assert [each.tolist() for each in page.polygons] == [each.tolist() for each in expected.outlines()]
    np.testing.assert_allclose(page.scores, expected.scores, atol=1e-3)
    assert (
        page.image_size == (None if name.endswith(".txt") else (480, 480)) and (tmp_path / "out.png").exists()
    )


def test_a_folder_gets_the_suffix_of_its_format(tmp_path):
    assert main(["run", SEAL, "--polygons", "-q", "--format", "labelme", "-o", f"{tmp_path}/"]) == 0
    (page,) = io.read(tmp_path / "seal_en.json")
    assert len(page.polygons) == 3 and page.image_size == (480, 480)


def test_other_input_is_refused(capsys):
    assert main(["run", str(DATA / "east/receipt.npz"), "--polygons"]) == 1
    assert "--polygons needs a DB detector's map" in capsys.readouterr().err
