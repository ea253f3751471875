"""Fine-tune ResNet-50 to tell food categories apart, as MM-ReS does on Recipe1M (section 4.3)."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import safetensors.numpy
import torch
from PIL import Image
from pydantic import Field
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import transforms
from torchvision.transforms.functional import hflip, resized_crop

from stepgraph.compute.devices import device
from stepgraph.compute.running import in_threads
from stepgraph.compute.tensors import moved
from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import naming, replacing
from stepgraph.core.validation import Settings
from stepgraph.encoders.readable import unreadable_images, warn
from stepgraph.encoders.resnet.network import PREPARE, ResNet
from stepgraph.storage.images import FORMATS, open_image
from stepgraph.training.data import Curve
from stepgraph.training.loop import fit, two_rates, weights_of

HELD_OUT = 10  # one image in so many, of each category
HEAD_RATE = 10  # times that of the pretrained layers
_CROP = transforms.RandomResizedCrop(224, (0.5, 1))

Example = tuple[Path, int]
Batch = tuple[Tensor, Tensor]  # pixels and labels


class TuningSettings(Settings):
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    seed: int = Field(ge=0, lt=2**32)


def read_categories(folder: Path, report: OnError = warn) -> list[list[Path]]:
    """Return the readable images under each subfolder, skipping hidden files and other kinds of file."""
    suffixes = {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}
    with naming(folder):
        subfolders = sorted(
            path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__"))
        )
    if len(subfolders) < 2:
        raise StepgraphError(f"{folder}: needs a subfolder of images for each of two or more categories")
    categories = [
        sorted(p for p in subfolder.rglob("[!.]*") if p.suffix.lower() in suffixes and p.is_file())
        for subfolder in subfolders
    ]
    unreadable = unreadable_images((str(image) for images in categories for image in images), report)
    categories = [[image for image in images if str(image) not in unreadable] for images in categories]
    for subfolder, images in zip(subfolders, categories, strict=True):
        if len(images) < 2:
            raise StepgraphError(f"{subfolder}: needs two or more images, as one is held out")
    return categories


def _batches(examples: Sequence[Example], size: int) -> list[Sequence[Example]]:
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def _stacked(batches: Sequence[Sequence[Example]], pixels: Iterator[Tensor]) -> Iterator[Batch]:
    for batch in batches:
        yield torch.stack(list(islice(pixels, len(batch)))), torch.tensor([label for _, label in batch])


def plain(batches: Sequence[Sequence[Example]]) -> Iterator[Batch]:
    """Yield each batch's tensors, while the cores decode the next batch."""
    paths = (path for batch in batches for path, _ in batch)
    return _stacked(batches, in_threads(lambda path: PREPARE(open_image(path)), paths, len(batches[0])))


def augmented(drawn: Iterable[Sequence[Example]]) -> Iterator[Batch]:
    """Do as `plain` does, with a random crop and flip of each image."""

    def view(image: Image.Image, crop: tuple[int, int, int, int], is_flipped: bool) -> Tensor:
        cropped = resized_crop(image, *crop, _CROP.size)
        pixels: Tensor = PREPARE(hflip(cropped) if is_flipped else cropped)
        return pixels

    batches = list(drawn)
    ahead = max(map(len, batches))
    images = in_threads(open_image, (path for batch in batches for path, _ in batch), ahead)
    # The random numbers are drawn in this thread, so that the weights do not depend on the number of cores.
    views = (
        (image, _CROP.get_params(image, _CROP.scale, _CROP.ratio), bool(torch.rand(1) < 0.5))
        for image in images
    )
    return _stacked(batches, in_threads(lambda chosen: view(*chosen), views, ahead))


def tune_resnet(folder: Path, out: Path, settings: TuningSettings, report: OnError = warn) -> Curve:
    """Fine-tune the network, and write the best epoch's weights without the classifier.

    Return the macro F1 on the validation images after each epoch.
    """
    categories, rng = read_categories(folder, report), random.Random(settings.seed)
    train, validation = list[Example](), list[Example]()
    for label, images in enumerate(categories):
        for number, image in enumerate(rng.sample(images, len(images))):
            (train if number % HELD_OUT else validation).append((image, label))
    rng.shuffle(train)
    torch.manual_seed(settings.seed)
    backbone = ResNet().network
    network = nn.Sequential(backbone, nn.Linear(2048, len(categories)))

    def loss(batch: Batch) -> Tensor:
        pixels, labels = batch
        return F.cross_entropy(network(pixels), labels)

    def validate() -> float:
        network.to(device())  # On the CPU, a tenth of the images could take as long as a GPU's epoch.
        with torch.inference_mode():
            batches = plain(_batches(validation, settings.batch_size))
            predictions = torch.cat([network(moved(pixels, device())).argmax(1) for pixels, _ in batches])
        network.cpu()
        return 100 * float(f1_score([label for _, label in validation], predictions.cpu(), average="macro"))

    optimiser = two_rates(network, "0.", settings.learning_rate, HEAD_RATE * settings.learning_rate)
    with replacing(out) as scratch:
        scratch.touch()  # A path that cannot be written should fail now, and not after hours.
        curve = fit(
            network,
            optimiser,
            _batches(train, settings.batch_size),
            loss,
            validate,
            settings.epochs,
            settings.seed,
            load=augmented,
        )
        scratch.write_bytes(safetensors.numpy.save(weights_of(backbone)))
    return curve
