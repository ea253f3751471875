"""Fine-tune ResNet-50 to tell food categories apart, as MM-ReS does on Recipe1M (section 4.3)."""

import random
from collections.abc import Sequence
from pathlib import Path

import safetensors.numpy
import torch
from PIL import Image
from pydantic import Field
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import transforms

from stepgraph.compute.devices import device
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
_AUGMENT = transforms.Compose(
    [transforms.RandomResizedCrop(224, (0.5, 1)), transforms.RandomHorizontalFlip()]
)

Example = tuple[Path, int]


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

    def loss(batch: Sequence[Example]) -> Tensor:
        pixels = torch.stack([PREPARE(_AUGMENT(open_image(image))) for image, _ in batch]).to(device())
        return F.cross_entropy(network(pixels), torch.tensor([label for _, label in batch]).to(device()))

    @torch.inference_mode()
    def validate() -> float:
        predictions = [
            network(torch.stack([PREPARE(open_image(image)) for image, _ in batch])).argmax(1)
            for batch in _batches(validation, settings.batch_size)
        ]
        return 100 * float(
            f1_score([label for _, label in validation], torch.cat(predictions), average="macro")
        )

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
        )
        scratch.write_bytes(safetensors.numpy.save(weights_of(backbone)))
    return curve
