"""Opening images."""

import warnings
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

from stepgraph.errors import StepgraphError
from stepgraph.storage.files import naming

MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")  # for some others, Pillow starts a program

warnings.filterwarnings("ignore", module=r"PIL\.")  # of large images and odd EXIF, both of which we handle


def open_image(path: Path | str) -> Image.Image:
    """The image upright and in RGB, as a browser would show it on a white page."""
    too_large = StepgraphError(f"{path}: the image has over {MAX_PIXELS:,} pixels")
    with naming(Path(path)):
        try:
            with Image.open(path, formats=FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise too_large
                upright = ImageOps.exif_transpose(image)
        except UnidentifiedImageError:
            raise StepgraphError(f"{path}: not an image in {', '.join(FORMATS)}") from None
        except (SyntaxError, ValueError, EOFError) as error:  # what decoders raise, beside OSError
            raise StepgraphError(f"{path}: the image is damaged ({error})") from None
        except Image.DecompressionBombError:
            raise too_large from None
    if upright.mode.startswith("I;16"):
        upright = upright.point(lambda value: value / 256)  # Pillow would clip it to white
    if upright.has_transparency_data:
        upright = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
    return upright.convert("RGB")
