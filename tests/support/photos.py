"""Small photos in every accepted format, with the metadata that cameras and editors leave in them."""

import io
import random
import struct

from helpers import cli
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from stepgraph.storage.tables import write_table

SECRET = "Rue Secrete 12"
LATITUDE = (48.0, 51.0, 29.0)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><city>{SECRET}</city></x:xmpmeta>'.encode()
KINDS = {
    "jpeg": ("JPEG", "RGB", {}),
    "progressive": ("JPEG", "RGB", {"progressive": True, "restart_marker_blocks": 1}),
    "cmyk": ("JPEG", "CMYK", {}),
    "two pictures": ("MPO", "RGB", {"save_all": True}),
    "png": ("PNG", "RGBA", {}),
    "animated png": ("PNG", "RGB", {"save_all": True}),
    "webp": ("WEBP", "RGBA", {}),
    "animated webp": ("WEBP", "RGB", {"save_all": True, "lossless": True}),
    "gif": ("GIF", "P", {"save_all": True, "loop": 0}),
    "avif": ("AVIF", "RGBA", {"speed": 10}),
    "animated avif": ("AVIF", "RGB", {"save_all": True}),
    "bmp": ("BMP", "RGB", {}),
    "tiff": ("TIFF", "RGB", {}),
    "big tiff": ("TIFF", "RGB", {"big_tiff": True}),
    "jpeg in tiff": ("TIFF", "RGB", {"compression": "jpeg", "strip_size": 1200}),
    "tiff pages": ("TIFF", "P", {"compression": "tiff_lzw", "save_all": True}),
}


def noise(seed=0, size=(48, 32)):
    return Image.frombytes("RGB", size, random.Random(seed).randbytes(size[0] * size[1] * 3))


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def photo(kind="jpeg", orientation=6):
    """`SECRET` is wherever the format has room for it, and after the file's end."""
    format, mode, options = KINDS[kind]
    if kind == "animated avif":
        orientation = 1  # Pillow's encoder crashes on a turned animation.
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = orientation, SECRET
    if "compression" not in options:  # libtiff cannot write a nested directory.
        exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: LATITUDE, ExifTags.GPS.GPSMapDatum: SECRET}
    (text := PngImagePlugin.PngInfo()).add_text("Location", SECRET)
    image = noise().convert(mode)
    if mode == "RGBA":
        image.putalpha(noise(2).convert("L"))
    if options.get("save_all"):
        options = options | {"append_images": [noise(1).convert(mode)]}
    options = options | {"exif": exif.tobytes(), "xmp": XMP, "comment": SECRET, "pnginfo": text}
    content = saved(image, format, icc_profile=PROFILE, **options)
    if format == "JPEG":
        thumbnail = saved(noise(3, (8, 8)), "JPEG", comment=SECRET)
        iptc = b"Photoshop 3.0\x008BIM\x04\x04\0\0\0\0\0\x13\x1c\x02\x5a\0\x0e" + SECRET.encode() + b"\0"
        content = with_segment(with_segment(content, 0xE0, b"JFXX\0\x10" + thumbnail), 0xED, iptc)
    return content + struct.pack(">I4s", 8 + len(SECRET), b"mpvd") + SECRET.encode()


def with_segment(jpeg, marker, body):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + jpeg[2:]


def odd_exif(orientation=6):
    """XResolution is given as text, which Pillow reads but cannot write again."""
    entries = struct.pack("<HHIHH", 274, 3, 1, orientation, 0) + struct.pack("<HHI4s", 282, 2, 4, b"abc\0")
    return b"Exif\0\0II*\0\x08\0\0\0\x02\0" + entries + bytes(4)


def export(documents, project):
    """Run `stepgraph export` on a data set of these documents."""
    write_table(documents, project / "data/starter/assemble/labelled.parquet")
    (project / "datasets/starter").mkdir(parents=True)
    (project / "datasets/starter/dataset.yaml").write_text("description: Photos")
    return cli("export", "--out", "out", cwd=project)
