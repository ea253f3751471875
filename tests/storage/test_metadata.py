"""Nothing that is written for others says where, when or with what a photo was taken."""

import base64
import io
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import document, mention
from photos import KINDS, PROFILE, SECRET, export, noise, photo, saved
from PIL import ExifTags, Image, ImageOps, ImageSequence, TiffImagePlugin

from stepgraph.core.procedure import Step
from stepgraph.output.predictions.page import page
from stepgraph.storage.images import open_image
from stepgraph.storage.metadata import without_metadata


def stripped(content, folder):
    (path := folder / "photo").write_bytes(content)
    return without_metadata(path)


def frames(content):
    image = Image.open(io.BytesIO(content))
    return [ImageOps.exif_transpose(frame).convert("RGBA") for frame in ImageSequence.Iterator(image)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("orientation", [1, 6, 7])
def test_only_the_picture_its_orientation_and_its_profile_are_kept(kind, orientation, tmp_path):
    content = photo(kind, orientation)
    bare = stripped(content, tmp_path)
    assert SECRET.encode() in content and SECRET.encode() not in bare
    before, after = Image.open(io.BytesIO(content)), Image.open(io.BytesIO(bare))
    assert after.format == before.format.replace("MPO", "JPEG")
    assert not {ExifTags.IFD.GPSInfo, ExifTags.Base.Make} & set(after.getexif())
    assert after.info.get("icc_profile") == (None if kind in ("gif", "bmp") else PROFILE)
    shown = frames(content)[: 1 if kind in ("two pictures", "tiff pages") else None]
    assert [(f.size, f.tobytes()) for f in frames(bare)] == [(f.size, f.tobytes()) for f in shown]
    assert stripped(bare, tmp_path) == bare


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP"])
def test_an_image_without_metadata_keeps_its_bytes_and_so_its_hash(format, tmp_path):
    assert stripped(content := saved(noise(), format), tmp_path) == content


def test_a_tiled_tiff_keeps_its_tiles(tmp_path):
    tiles = [noise(seed, (16, 16)).convert("L").tobytes() for seed in range(2)]
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.update({256: 32, 257: 16, 258: 8, 259: 1, 262: 1, 271: SECRET, 322: 16, 323: 16})
    tags.update({324: (8, 264), 325: (256, 256)})
    content = b"II*\0" + (520).to_bytes(4, "little") + b"".join(tiles) + tags.tobytes(520)
    bare = stripped(content, tmp_path)
    assert SECRET.encode() not in bare and frames(bare)[0].tobytes() == frames(content)[0].tobytes()


def test_an_orientation_that_only_xmp_gave_is_kept(tmp_path):
    content = saved(noise(), "JPEG", xmp=b'<a tiff:Orientation="6"/>')
    assert frames(stripped(content, tmp_path))[0].size == frames(content)[0].size == (32, 48)


@pytest.mark.parametrize("kind", ["jpeg", "png", "gif", "avif", "tiff"])
def test_what_is_drawn_from_a_photo_takes_none_of_its_metadata(kind, tmp_path):
    (path := tmp_path / "photo").write_bytes(photo(kind))
    html = page([document(Step(text="Look", images=["a"]))], {"a": str(path)})
    drawn = [base64.b64decode(re.search(r"image/webp;base64,([^\"]+)", html)[1])]
    drawn += [saved(open_image(path), format) for format in ("JPEG", "PNG", "GIF", "TIFF")]
    assert not any(SECRET.encode() in content for content in drawn)


def test_an_export_has_no_location_and_its_boxes_still_fit(tmp_path):
    for number, kind in enumerate(KINDS):
        (tmp_path / str(number)).write_bytes(photo(kind))
    images = [str(tmp_path / str(number)) for number in range(len(KINDS))]
    step = Step(text="An egg", images=images, entities=[mention("An egg", "egg", boxes=[(0, 0, 0.5, 0.25)])])
    assert export([document(step, split="train", licence="MIT")], tmp_path).returncode == 0
    ((row,),) = pq.read_table(tmp_path / "out/whole")["steps"].to_pylist()
    assert not any(SECRET.encode() in image["bytes"] for image in row["images"])
    for image, published in zip(images, row["images"], strict=True):
        assert frames(published["bytes"])[0].tobytes() == frames(Path(image).read_bytes())[0].tobytes()
    assert row["entities"][0]["boxes"] == [[0, 0, 0.5, 0.25]]
