"""Any bytes give an image or a named error."""

import struct
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from phone_photos import claiming, heic
from photos import KINDS, noise, odd_exif, photo, saved, with_segment
from PIL import Image

from stepgraph.core.errors import StepgraphError
from stepgraph.storage.images import FORMATS, open_image

pytestmark = pytest.mark.filterwarnings(r"ignore:::PIL\.")  # The library sets this, but pytest resets it.
PHOTOS = {kind: photo(kind) for kind in KINDS}


def opened(content, folder):
    (path := folder / "photo").write_bytes(content)
    return open_image(path)


@settings(max_examples=400)
@given(st.sampled_from(list(KINDS)), st.randoms(use_true_random=False))
def test_any_damage_gives_an_image_or_one_line(tmp_path_factory, kind, rng):
    content = bytearray(PHOTOS[kind])
    for _ in range(rng.randint(1, 4)):
        content[rng.randrange(len(content))] = rng.randrange(256)
    try:
        assert opened(content, tmp_path_factory.getbasetemp()).mode == "RGB"
    except StepgraphError as error:
        assert "photo: " in str(error) and "\n" not in str(error)


def test_a_damaged_avif_is_named(tmp_path):
    content = saved(noise(), "AVIF")
    start = content.index(b"mdat") + 4
    with pytest.raises(StepgraphError, match="photo: the image is damaged"):
        opened(content[:start] + bytes(len(content) - start), tmp_path)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_that_is_cut_short_is_never_taken_for_whole(format, tmp_path):
    image = noise(size=(96, 64))
    content = heic(image) if format == "HEIF" else saved(image, format)
    for share in (0.3, 0.6, 0.9):
        with pytest.raises(StepgraphError):
            opened(content[: int(share * len(content))], tmp_path)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_photo_with_an_odd_exif_tag_opens_upright(format, tmp_path):
    upright = opened(saved(noise(), format), tmp_path).transpose(Image.Transpose.ROTATE_270)
    found = opened(saved(noise(), format, exif=odd_exif()), tmp_path)
    assert (found.size, found.tobytes()) == ((32, 48), upright.tobytes())


def test_metadata_that_cannot_be_read_at_all_is_passed_over(tmp_path):
    assert opened(saved(noise(), "PNG", exif=b"Exif\0\0nonsense"), tmp_path).size == (48, 32)
    assert opened(with_segment(saved(noise(), "JPEG", exif=odd_exif()), 0xE0, b"JFIF"), tmp_path).size == (
        32,
        48,
    )
    png, bad_text = saved(noise(), "PNG", exif=odd_exif()), struct.pack(">I4s3sI", 3, b"tEXt", b"a\0b", 0)
    assert opened(png[:33] + bad_text + png[33:], tmp_path).size == (32, 48)
    assert opened(PHOTOS["avif"].replace(b"MM\0*\0\0\0\x08", b"MM\0*\xff\xff\xff\xff"), tmp_path).size == (
        32,
        48,
    )


def test_a_device_is_not_read_for_ever():
    with pytest.raises(StepgraphError, match="/dev/zero: not a"):
        open_image("/dev/zero")


def test_pixels_are_those_that_cached_features_were_computed_from(tmp_path):
    """When this changes, `PIXELS_VERSION` must too."""
    contents = [photo("png", orientation) for orientation in range(1, 9)]
    contents += [PHOTOS["tiff"], saved(Image.frombytes("I;16", (48, 48), noise().tobytes()), "PNG")]
    assert zlib.crc32(b"".join(opened(content, tmp_path).tobytes() for content in contents)) == 1208964456


def test_images_open_as_a_browser_shows_them(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # This turns the image by a quarter.
    Image.new("RGB", (40, 20)).save(tmp_path / "turned.jpg", exif=exif)
    Image.new("RGBA", (4, 4)).save(tmp_path / "clear.png")
    Image.new("I;16", (4, 4), 32768).save(tmp_path / "deep.png")
    assert open_image(tmp_path / "turned.jpg").size == (20, 40)
    assert open_image(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)
    assert open_image(tmp_path / "deep.png").getpixel((0, 0)) == (128, 128, 128)


def test_bad_images_are_refused_by_name(tmp_path):
    (tmp_path / "huge.png").write_bytes(claiming("PNG", (15_000, 14_001)))
    Image.effect_noise((200, 200), 50).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:2000])
    (tmp_path / "text.jpg").write_text("<html>")
    causes = {
        "huge.png": "pixels",
        "cut.jpg": "truncated",
        "text.jpg": "not an image",
        "gone.jpg": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(StepgraphError, match=f"{name}: .*{cause}"):
            open_image(tmp_path / name)
