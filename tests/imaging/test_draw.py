"""Overlays."""

import struct
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image, ImageFile

import quadnms
from quadnms._imaging.pictures import encode_picture

QUAD = np.array([[10.5, 12], [70, 20], [66, 44], [6, 36]])
RED = [255, 0, 0]


def test_ink_lies_on_the_outline_and_the_input_is_kept():
    image = np.zeros((60, 90, 3), np.uint8)
    picture = quadnms.draw(image, QUAD[None], color=RED, thickness=2)
    assert not image.any() and not picture[..., 1:].any()
    rows, columns = np.mgrid[:60, :90]
    distance = shapely.distance(shapely.points(columns, rows), shapely.linearrings(QUAD))
    assert (picture[distance < 0.5, 0] > 200).all() and not picture[distance > 5].any()
    assert picture[10, 9, 0] > 200 and picture[18, 72, 0] < 50  # only the first corner has a dot


def test_every_kind_of_image_gives_one_picture(tmp_path):
    gray = np.random.default_rng(0).integers(256, size=(60, 90), dtype=np.uint8)
    rgb = np.dstack([gray] * 3)
    expected = quadnms.draw(rgb, QUAD[None])
    for image in (
        gray,
        gray[..., None],
        np.dstack([gray] * 4),
        rgb / 255,
        np.asfortranarray(rgb).astype(int),
    ):
        assert np.array_equal(quadnms.draw(image, quadnms.io.Page(QUAD[None])), expected)
    cv2.imwrite(str(tmp_path / "red.png"), np.full((4, 4, 3), RED[::-1], np.uint8))
    assert quadnms.draw(tmp_path / "red.png", [])[0, 0].tolist() == RED


def test_a_canvas_fits_the_quads_and_each_may_have_a_colour():
    picture = quadnms.draw(None, [QUAD, QUAD + 100], color=[RED, RED[::-1]], thickness=2)
    assert picture.shape == (154, 180, 3)
    assert [picture[20, 70].tolist(), picture[120, 170].tolist()] == [RED, RED[::-1]]


def test_far_corners_do_not_wrap_around():
    quads = [[-1e12, 10, 1e12, 10, 1e12, 1e12, -1e12, 1e12], [2**28 + 5, 5, 2**28 + 20, 5] * 2]
    picture = quadnms.draw(np.zeros((30, 30), np.uint8), quads, color=RED, thickness=2)
    assert (picture[10, :, 0] == 255).all() and not picture[:7].any() and not picture[14:].any()
    with pytest.raises(ValueError, match=r"a canvas of .* past the limit"):
        quadnms.draw(None, quads)


def test_bad_input(tmp_path):
    (tmp_path / "a.png").touch()
    with pytest.raises(ValueError, match=r"a\.png: not a picture"):
        quadnms.draw(tmp_path / "a.png", [])
    with pytest.raises(ValueError, match=r"image must have shape .* got \(3, 20, 20\)"):
        quadnms.draw(np.zeros((3, 20, 20)), [])
    with pytest.raises(ValueError, match=r"float64 must be within \[0, 1\]"):
        quadnms.draw(np.full((20, 20), 200.0), [])
    with pytest.raises(ValueError, match="color must be"):
        quadnms.draw(None, [QUAD], color=(0, 0, 300))
    batch = quadnms.Detections(np.stack([QUAD] * 2), np.ones(2), np.arange(2), np.zeros(2, int), 2)
    with pytest.raises(ValueError, match="per_image"):
        quadnms.draw(None, batch)


@pytest.mark.parametrize("thickness", [1, 3, 40])
def test_coverage_falls_with_the_distance_from_the_outline(thickness):
    rows, columns = np.mgrid[:40, :50]
    pixels = shapely.points(columns, rows)
    for quad in [*np.random.default_rng(thickness).uniform(-20, 70, (5, 4, 2)), np.full((4, 2), 9.5)]:
        line = thickness / 2 - shapely.distance(pixels, shapely.linestrings(quad[[0, 1, 2, 3, 0]]))
        dot = thickness + 1 - shapely.distance(pixels, shapely.points(quad[0]))
        picture = quadnms.draw(np.zeros((40, 50), np.uint8), [quad], color=RED, thickness=thickness)
        np.testing.assert_allclose(picture[..., 0], (np.maximum(line, dot) + 0.5).clip(0, 1) * 255, atol=0.51)


def test_labels_are_written_at_the_first_corner():
    def tagged(labels):
        return quadnms.draw(None, [QUAD, QUAD + 100], color=RED, labels=labels)

    plain = tagged(None)
    changed = np.argwhere((tagged([None, "word"]) != plain).any(2))
    assert abs(changed.min(0) - (112, 110)).max() <= 2 and len(changed) > 100
    assert np.array_equal(tagged(["", None]), plain)
    assert np.array_equal(tagged(np.array([7, 1234])), tagged(["7", "1234"]))
    assert np.array_equal(tagged(np.float32([0.91234, 1234])), tagged(["0.912", "1234"]))
    assert np.array_equal(tagged(["a\nb", "日本語"]), tagged(["a b", "日本語"]))
    assert not np.array_equal(tagged([1, 2]), tagged([2, 1]))
    assert quadnms.draw(None, [], labels=[], color="labels").shape == (10, 10, 3)


def test_a_label_stays_on_the_picture_only_if_its_quad_is():
    image = np.zeros((60, 90), np.uint8)
    assert not quadnms.draw(image, [QUAD + 1e12], labels=[1]).any()
    assert quadnms.draw(image, [QUAD * 100 - 2000], labels=["8"])[:8, :6].any()


def test_equal_labels_share_a_colour():
    quads = [QUAD + 100 * step for step in range(3)]
    picture = quadnms.draw(None, quads, labels=[5, 9, 5], color="labels", thickness=2)
    first, second, third = (picture[44 + 100 * step, 66 + 100 * step].tolist() for step in range(3))
    assert first == third != second


def test_bad_labels():
    for options, error, message in [
        ({"labels": [1, 2]}, ValueError, "each of 1 regions, got 2"),
        ({"labels": "a"}, TypeError, "labels must be a sequence"),
        ({"color": "labels"}, ValueError, "needs labels"),
        ({"color": "red"}, TypeError, "color must be"),
        ({"labels": [1], "font": "absent.ttf"}, ValueError, "cannot read absent.ttf"),
    ]:
        with pytest.raises(error, match=message):
            quadnms.draw(None, [QUAD], **options)


def assert_reads_as_opencv_does(path, levels=0):
    expected = cv2.imread(str(path))[..., ::-1]
    np.testing.assert_allclose(quadnms.draw(path, []).astype(int), expected, atol=levels)


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm", "jp2", "jpg", "bmp", "webp", "ras"])
def test_files_read_as_in_opencv(suffix, tmp_path):
    path, rng = tmp_path / f"a.{suffix}", np.random.default_rng(0)
    kinds = [(np.uint8, 1), (np.uint8, 3)] if suffix != "ras" else [(np.uint8, 3)]
    kinds += [(np.uint16, 1), (np.uint16, 3)] if suffix in ("png", "tif", "pnm") else []
    kinds += [(np.uint8, 4), (np.uint16, 4)] if suffix == "png" else []
    for dtype, channels in kinds:
        assert cv2.imwrite(str(path), rng.integers(np.iinfo(dtype).max, size=(40, 64, channels), dtype=dtype))
        assert_reads_as_opencv_does(path, levels=1)


@pytest.mark.parametrize(("mode", "suffix"), [("1", "tif"), ("P", "png"), ("LA", "png"), ("CMYK", "jpg")])
def test_modes_read_as_in_opencv(mode, suffix, tmp_path):
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(8, 16, 4), dtype=np.uint8))
    image.convert(mode).save(tmp_path / f"a.{suffix}")
    assert_reads_as_opencv_does(tmp_path / f"a.{suffix}", levels=2)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_orientation_is_applied_once(suffix, tmp_path):
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(8, 16), dtype=np.uint8))
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        image.save(tmp_path / f"a.{suffix}", exif=exif)
        expected = cv2.imdecode(np.fromfile(tmp_path / f"a.{suffix}", np.uint8), cv2.IMREAD_COLOR)
        assert expected.shape[0] == (16 if orientation > 4 else 8)
        np.testing.assert_allclose(quadnms.draw(tmp_path / f"a.{suffix}", []).astype(int), expected, atol=1)


def turned_exif(tag, kind, count, value):
    """Orientation 6, and one more entry."""
    entries = struct.pack("<HHI4s", 274, 3, 1, b"\6") + struct.pack("<HHI4s", tag, kind, count, value)
    return b"Exif\0\0II*\0\x08\0\0\0\2\0" + entries + bytes(4)


@pytest.mark.parametrize(
    ("suffix", "metadata", "height"),
    [
        ("jpg", {"exif": turned_exif(282, 2, 3, b"72")}, 16),  # a resolution as text
        ("jpg", {"exif": turned_exif(296, 9, 1, b"\xff" * 4)}, 16),  # its unit as -1
        ("png", {"exif": b"Exif\0\0not a header"}, 8),
        ("png", {"exif": b"Exif\0\0II*\0"}, 8),
        ("jpg", {"xmp": b'<x tiff:Orientation="6"/>'}, 8),
    ],
)
def test_other_metadata_does_not_matter(suffix, metadata, height, tmp_path):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.arange(128, dtype=np.uint8).reshape(8, 16)).save(path, **metadata)
    assert len(quadnms.draw(path, [])) == height
    assert_reads_as_opencv_does(path, levels=1)


def test_deep_grey_tiffs(tmp_path):
    path, levels = tmp_path / "a.tif", np.arange(128).reshape(8, 16) * 256
    Image.fromarray(levels.astype(np.uint16)).save(path, tiffinfo={262: 0})  # 0 is white
    assert_reads_as_opencv_does(path)
    cv2.imwrite(str(path), levels.astype(np.int16))
    assert_reads_as_opencv_does(path)
    cv2.imwrite(str(path), np.float32(levels / 2**15))
    with pytest.raises(ValueError, match=r"a\.tif: .*floats"):
        quadnms.draw(path, [])


def test_pillows_limit_stays_on_while_a_usual_picture_decodes(tmp_path, monkeypatch):
    limits = []
    Image.new("L", (40, 30)).save(tmp_path / "a.bmp")
    monkeypatch.setattr(ImageFile.ImageFile, "load_end", lambda _: limits.append(Image.MAX_IMAGE_PIXELS))
    quadnms.draw(tmp_path / "a.bmp", [])
    assert limits == [Image.MAX_IMAGE_PIXELS]


def test_our_limit_on_a_files_size_replaces_pillows(tmp_path, monkeypatch):
    for name in ("a.png", "a.tif"):  # Pillow checks a TIFF again as it decodes
        Image.new("L", (40, 30)).save(tmp_path / name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert quadnms.draw(tmp_path / "a.tif", []).shape == (30, 40, 3)
    assert quadnms.draw(tmp_path / "a.png", []).shape == (30, 40, 3) and Image.MAX_IMAGE_PIXELS == 100
    monkeypatch.setattr("quadnms._core.settings._output_limit", 1000)
    with pytest.raises(ValueError, match=r"a\.png: .*40 x 30 pixels .* past the limit"):
        quadnms.draw(tmp_path / "a.png", [])


def test_written_files(tmp_path):
    picture = quadnms.draw(None, [QUAD], color=RED, thickness=9)
    for suffix in (".PNG", ".jpg", ".jpeg"):
        ours = np.frombuffer(encode_picture(picture, suffix), np.uint8)
        theirs = cv2.imencode(suffix, picture[..., ::-1])[1]
        assert np.array_equal(cv2.imdecode(ours, cv2.IMREAD_COLOR), cv2.imdecode(theirs, cv2.IMREAD_COLOR))
    with pytest.raises(ValueError, match="a JPEG cannot hold"):
        encode_picture(np.zeros((1, 70_000, 3), np.uint8), ".jpg")
    (tmp_path / "cut.png").write_bytes(encode_picture(picture, ".png")[:100])
    with pytest.raises(ValueError, match=r"cut\.png: .*truncated"):
        quadnms.draw(tmp_path / "cut.png", [])


def test_nothing_needs_opencv():
    code = (
        "import sys; sys.modules['cv2'] = None\n"
        "import numpy as np, quadnms, quadnms._cli.run, quadnms._cli.compare\n"
        "found = quadnms.reference.postprocess_db(np.pad(np.ones((9, 30)), 9))\n"
        "assert len(found) == 1 and quadnms.draw('data/images/page_skewed.jpg', found, labels=[1]).any()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=True)


def test_an_arranged_page_shows_its_blocks_cells_and_order():
    boxes = [(x, y, x + 40, y + 10) for y in (40, 70, 100) for x in (40, 140, 240)]
    region = quadnms.Page(quadnms.convert_boxes([(10, 10, 310, 140)], "xyxy", "quad"), classes=["table"])
    page = quadnms.arrange(quadnms.convert_boxes(boxes, "xyxy", "quad"), regions=region)
    canvas = np.zeros((160, 320), np.uint8)
    picture, gutter = quadnms.draw(canvas, page, thickness=2), round(page.cells.quads[0, 1, 0].item())
    block, cell, path = picture[140, 150], picture[105 - 10, gutter], picture[45, 200]
    assert [block.tolist(), cell.tolist(), path.tolist()] == [[0, 80, 220], [255, 150, 0], [230, 0, 60]]
    np.testing.assert_array_equal(quadnms.draw(canvas, page, layout=False), quadnms.draw(canvas, page.quads))
    assert quadnms.draw(canvas, page[:0])[140, 150].any()
