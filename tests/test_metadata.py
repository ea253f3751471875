"""Nothing that is written for others says where, when or with what a photo was taken."""

import io

import pytest
from photos import KINDS, PROFILE, SECRET, noise, photo, saved
from PIL import ExifTags, Image, ImageOps, ImageSequence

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
