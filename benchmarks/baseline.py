"""What a researcher would write: ffmpeg to JPEG files, then float32 models one image at a time.

python -m benchmarks.baseline keyframes VIDEO FOLDER, or features FOLDER IMAGE...
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torchvision import models, ops, transforms

from stepgraph.encoders.pretrained import OWLVIT, RESNET, quiet_transformers

PREPARE = transforms.Compose(
    [
        transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


def resnet() -> Any:
    network = models.resnet50()
    network.load_state_dict(load_file(RESNET.folder() / "model.safetensors"))
    network.fc = torch.nn.Identity()
    return network.eval()


def keyframes(video: str, folder: str) -> None:
    sampling = ["-vf", "fps=1", "-q:v", "3", f"{folder}/%05d.jpg"]
    subprocess.run(["ffmpeg", "-nostdin", "-loglevel", "error", "-i", video, *sampling], check=True)
    network, last = resnet(), None
    for second, path in enumerate(sorted(Path(folder).glob("*.jpg"))):
        vector = network(PREPARE(Image.open(path).convert("RGB"))[None])
        if last is None or torch.cosine_similarity(vector, last) <= 0.85:
            print(json.dumps({"time": second, "path": str(path)}))
            last = vector


def features(folder: str, *images: str) -> None:
    from transformers import OwlViTForObjectDetection, OwlViTProcessor

    from stepgraph.encoders.back_ends.owlvit.detector import GENERIC_NAMES

    quiet_transformers()
    network, processor = resnet(), OwlViTProcessor.from_pretrained(OWLVIT.folder())
    detector = OwlViTForObjectDetection.from_pretrained(OWLVIT.folder()).eval()
    for number, path in enumerate(images):
        image = Image.open(path).convert("RGB")
        outputs = detector(
            **processor(
                text=[[f"a photo of {name}" for name in GENERIC_NAMES]], images=image, return_tensors="pt"
            )
        )
        boxes, scores = ops.box_convert(outputs.pred_boxes[0], "cxcywh", "xyxy"), outputs.logits[0].amax(1)
        keep = ops.nms(boxes, scores, 0.7)[:50]
        vector = network(PREPARE(image)[None])[0]
        np.savez(f"{folder}/{number}", vector, boxes[keep], scores[keep], outputs.class_embeds[0, keep])


if __name__ == "__main__":
    with torch.no_grad():
        (keyframes if sys.argv[1] == "keyframes" else features)(*sys.argv[2:])
