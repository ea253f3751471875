"""Photos as phones and editors save them: HEIC, very large, in other colours, or with deep samples."""

import io
import subprocess
import sys

import numpy as np
import pytest
from helpers import document, mention
from lxml import etree
from phone_photos import (
    COLOURS,
    TO_BT2020,
    TO_P3,
    box,
    claiming,
    colour_error,
    deep_tiff,
    grey_ink_profile,
    heic,
    hlg,
    light,
    linear_grey_profile,
    nclx,
    p3_profile,
    pq,
    srgb_curve,
    striped,
    stripes,
)
from photos import LATITUDE, PROFILE, SECRET, export, noise, saved
from PIL import ExifTags, Image, PngImagePlugin
from pyarrow import parquet

from stepgraph.core.procedure import Step
from stepgraph.labels.standoff import image_hash
from stepgraph.labels.tools import voc
from stepgraph.labels.tools.studio.tasks import tasks_of
from stepgraph.storage import images
from stepgraph.storage.images import ImageError, decode
from stepgraph.storage.metadata import for_labelling, without_metadata

pytestmark = pytest.mark.filterwarnings(r"ignore:::PIL\.")  # The library sets this, but pytest resets it.
IN_P3 = striped(srgb_curve(light() @ TO_P3.T))
GREYS = np.array([0, 64, 128, 255])


def opened(content):
    return decode(content, "photo").image


@pytest.fixture(scope="module")
def iphone_photo():
    """Stored on its side and in Display P3. As on an iPhone, both a box and the EXIF give the rotation."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, SECRET
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: LATITUDE}
    properties = box(b"colr", b"prof", p3_profile()), box(b"irot", b"\x03")
    return heic(IN_P3.transpose(Image.Transpose.ROTATE_90), *properties, exif=exif.tobytes())


def test_a_heic_is_turned_once_and_its_profile_is_applied(iphone_photo):
    image = opened(iphone_photo)
    assert image.size == (128, 64) and colour_error(image) <= 3


@pytest.mark.parametrize(("bits", "brand"), [(8, b"heic"), (10, b"heix"), (8, b"mif1")])
def test_a_heif_of_any_depth_and_brand_opens(bits, brand):
    assert colour_error(opened(heic(striped(), bits=bits, brand=brand))) <= 3


def test_a_mirrored_heic_is_mirrored():
    assert colour_error(opened(heic(striped(), box(b"imir", b"\x01"))), COLOURS[::-1]) <= 3


@pytest.mark.parametrize("format", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(
    ("codes", "signal"),
    [
        ((1, 13), COLOURS / 255),
        ((12, 13), srgb_curve(light() @ TO_P3.T)),
        ((9, 16), pq(light() @ TO_BT2020.T)),
        ((9, 18), hlg(light() @ TO_BT2020.T)),
    ],
)
def test_colours_that_code_points_name_are_converted(format, codes, signal):
    if format == "HEIF":
        content = heic(striped(signal), nclx(*codes), bits=10)
    elif format == "AVIF":
        content = saved(striped(signal), "AVIF", quality=100).replace(nclx(1, 13), nclx(*codes))
    else:
        (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([*codes, 0, 1]))
        content = saved(striped(signal), "PNG", pnginfo=chunks)
    assert colour_error(opened(content)) <= (8 if codes[0] == 9 else 3)  # A step of HDR's 8 bits is coarse.


@pytest.mark.parametrize(
    ("format", "mode"),
    [("JPEG", "RGB"), ("PNG", "RGBA"), ("PNG", "P"), ("WEBP", "RGB"), ("AVIF", "RGB"), ("TIFF", "RGB")],
)
def test_an_rgb_profile_is_applied(format, mode):
    image = IN_P3.quantize(4) if mode == "P" else IN_P3.convert(mode)
    options = {} if format == "TIFF" else {"quality": 100}
    assert colour_error(IN_P3) > 15
    assert colour_error(opened(saved(image, format, icc_profile=p3_profile(), **options))) <= 4


@pytest.mark.parametrize("mode", ["L", "LA", "I;16"])
def test_a_grey_profile_is_applied(mode):
    levels = stripes(np.uint8([2, 13, 55, 255]))
    image = (
        Image.fromarray(levels * np.uint16(257)) if mode == "I;16" else Image.fromarray(levels).convert(mode)
    )
    content = saved(image, "PNG", icc_profile=linear_grey_profile())
    assert colour_error(opened(content), np.c_[[22, 64, 128, 255]]) <= 1


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_a_cmyk_profile_is_applied(format):
    inks = stripes(np.uint8([(0, 0, 0, 0), (255, 0, 0, 0), (0, 0, 255, 0), (0, 0, 0, 255)]))
    content = saved(
        Image.frombytes("CMYK", (128, 64), inks.tobytes()), format, icc_profile=grey_ink_profile()
    )
    assert colour_error(opened(content), np.c_[[255, 119, 119, 0]]) <= 3


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("profile", [PROFILE, b"nonsense", p3_profile()[:200]], ids=["sRGB", "text", "cut"])
def test_an_srgb_damaged_or_unsuitable_profile_changes_no_pixel(mode, profile):
    content = saved(noise().convert(mode), "JPEG", icc_profile=profile)
    assert opened(content).tobytes() == Image.open(io.BytesIO(content)).convert("RGB").tobytes()


@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        ("<f4", 1),
        (">f4", 1),
        ("<f2", 1),
        ("<f8", 1),
        ("<f4", 255),
        ("<f4", 65535),
        ("<i4", 255),
        ("<i4", 4095),
        ("<i4", 65535),
        (">i4", 2**31 - 1),
        ("<u4", 2**32 - 1),
        ("<i2", 2**15 - 1),
    ],
)
@pytest.mark.parametrize("levels", [np.c_[GREYS], np.r_[COLOURS[:3], [[255] * 3]]], ids=["grey", "colour"])
def test_deep_samples_keep_their_tones(dtype, white, levels):
    assert colour_error(opened(deep_tiff(stripes(levels / 255 * white).astype(dtype))), levels) <= 1


@pytest.mark.parametrize("layout", [{}, {"planar": True}, {"tile": 32}])
@pytest.mark.parametrize(
    ("dtype", "white", "predictor"), [("<f4", 1, 3), (">f2", 1, 3), (">u4", 2**32 - 1, 2)]
)
def test_deep_samples_are_read_in_any_layout(layout, dtype, white, predictor):
    samples = (np.asarray(noise()) / 255 * white).astype(dtype)
    assert opened(deep_tiff(samples, predictor=predictor, **layout)).tobytes() == noise().tobytes()


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits"])
def test_a_float_tiff_is_not_darkened_by_highlights_or_gaps(compression):
    image = Image.fromarray(stripes(np.float32([np.nan, 0.5, 1.5, np.inf])))
    assert colour_error(opened(saved(image, "TIFF", compression=compression)), np.c_[[0, 128, 255, 255]]) == 0


def test_a_float_tiff_is_turned_and_has_its_profile_and_transparency():
    samples = np.dstack([np.asarray(IN_P3) / 255, stripes([1, 1, 1, 0])])
    image = opened(deep_tiff(np.rot90(samples).astype("<f4"), {274: 6, 338: (2,), 34675: p3_profile()}))
    assert image.size == (128, 64) and colour_error(image, np.r_[COLOURS[:3], [[255] * 3]]) <= 2


def test_sixteen_bits_may_be_transparent_or_count_from_white():
    samples = stripes(np.uint16(GREYS * 257))
    clear = saved(Image.fromarray(samples), "PNG", transparency=64 * 257)
    assert colour_error(opened(clear), np.c_[[0, 255, 128, 255]]) == 0
    assert colour_error(opened(deep_tiff(samples, {262: 0})), np.c_[255 - GREYS]) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("size", [(15_000, 14_001), (60_000, 60_000)])
def test_a_bomb_is_refused_by_its_header(format, size):
    with pytest.raises(ImageError, match="photo: the image has over 210,000,000 pixels"):
        opened(claiming(format, size))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "HEIF"])
def test_a_large_photo_is_reduced_upright_and_in_srgb(format, monkeypatch, tmp_path):
    monkeypatch.setattr(images, "MAX_WHOLE_PIXELS", 1000)
    on_its_side = IN_P3.resize((600, 120), Image.Resampling.NEAREST).transpose(Image.Transpose.ROTATE_90)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    if format == "HEIF":
        content = heic(on_its_side, box(b"colr", b"prof", p3_profile()), box(b"irot", b"\x03"))
    else:
        content = saved(on_its_side, format, exif=exif, icc_profile=p3_profile())
    decoded = decode(content, "photo")
    assert (decoded.image.size, decoded.size) == ((150, 30), (600, 120)) and colour_error(decoded.image) <= 4
    (path := tmp_path / "photo").write_bytes(content)
    copy = for_labelling(path)
    assert copy.size == Image.open(io.BytesIO(copy.content)).size == (150, 30)


@pytest.mark.slow
@pytest.mark.parametrize("size", [(12_000, 9_000), (16_320, 12_240)])
def test_the_largest_phone_photos_open_in_less_memory_than_their_pixels_take(size, tmp_path):
    striped().resize(size, Image.Resampling.NEAREST).save(tmp_path / "a.jpg")
    # A child's own peak is in VmHWM. Its `ru_maxrss` would start from this process's.
    script = (
        "from stepgraph.storage.images import open_image; open_image('a.jpg').save('b.bmp');"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    kilobytes = int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    image = Image.open(tmp_path / "b.bmp")
    assert image.size == (size[0] // 4, size[1] // 4) and colour_error(image) <= 3
    assert 1000 * kilobytes < 2 * size[0] * size[1]


def assert_is_plain_jpeg(content):
    image = Image.open(io.BytesIO(content))
    assert (image.format, image.size, dict(image.getexif())) == ("JPEG", (128, 64), {})
    assert SECRET.encode() not in content and "icc_profile" not in image.info and colour_error(image) <= 4


def with_photo(path, **fields):
    egg = mention("An egg", "egg", boxes=[(0, 0, 0.5, 0.25)])
    return document(Step(text="An egg", images=[str(path)], entities=[egg]), **fields)


@pytest.mark.parametrize("kind", ["heic", "p3 jpeg", "avif", "float tiff"])
def test_labelling_tools_get_a_jpeg_in_srgb(kind, iphone_photo, tmp_path):
    contents = {
        "heic": iphone_photo,
        "p3 jpeg": saved(IN_P3, "JPEG", icc_profile=p3_profile(), comment=SECRET, quality=95),
        "avif": saved(striped(), "AVIF", quality=100),
        "float tiff": deep_tiff(stripes(np.float32(COLOURS / 255)), {271: SECRET}),
    }
    (path := tmp_path / "photo").write_bytes(contents[kind])
    voc.write_document(with_photo(path), tmp_path / "voc")
    (copy,) = (tmp_path / "voc").glob("*.jpg")
    assert_is_plain_jpeg(copy.read_bytes())
    assert etree.parse(copy.with_suffix(".xml")).xpath("//bndbox/*/text()") == ["0", "0", "64", "16"]

    (served := tmp_path / f"photos/{image_hash(str(path))}.jpg").parent.mkdir()
    IN_P3.save(served)  # An earlier export left this.
    tasks_of(with_photo(path), [], tmp_path)
    assert_is_plain_jpeg(served.read_bytes())


def test_boxes_beside_a_heic_are_imported(iphone_photo, tmp_path):
    (path := tmp_path / "photo").write_bytes(iphone_photo)
    voc.write_document(with_photo(path), tmp_path / "voc")
    (copy,) = (tmp_path / "voc").glob("*.jpg")
    path.rename(copy.with_suffix(".HEIC"))
    copy.unlink()
    (read,) = voc.read_folder(tmp_path / "voc", pytest.fail)
    assert read.procedure.steps[0].entities[0].boxes == [(0, 0, 0.5, 0.25)]


def test_a_heic_is_exported_as_a_jpeg_with_no_location(iphone_photo, tmp_path):
    (path := tmp_path / "IMG_1.HEIC").write_bytes(iphone_photo)
    assert SECRET.encode() in iphone_photo
    assert export([with_photo(path, split="train", licence="MIT")], tmp_path).returncode == 0
    (((image,),),) = [
        [s["images"] for s in row] for row in parquet.read_table(tmp_path / "out/whole")["steps"].to_pylist()
    ]
    assert image["path"] == "IMG_1.jpg"
    assert_is_plain_jpeg(image["bytes"])
    path.write_bytes(image["bytes"])
    assert without_metadata(path) == image["bytes"]
