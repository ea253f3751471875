"""Small computations that show whether a library works on the GPUs. A wrong build lists them all the same."""

import subprocess
import sys
from typing import Literal

SECONDS = 600  # On a GPU that is newer than faiss-gpu, the driver first compiles its kernels.


def kernel_failure(library: Literal["torch", "faiss"]) -> str | None:
    """Run the library's kernels in another process, because faiss and cuDNN abort when theirs fail."""
    command = [sys.executable, "-W", "ignore", "-m", __name__, library]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return f"no answer in {SECONDS} seconds"
    if not result.returncode:
        return None
    return result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"


def run_torch(device: str) -> None:
    """Use cuDNN, cuBLAS, and torch's and torchvision's own kernels, which are all built apart."""
    import torch
    from torchvision.ops import nms

    image, square = torch.ones(1, 8, 8, 8, device=device), torch.ones(8, 8, device=device)
    boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2], [3, 3, 4, 4]], device=device)
    results = [
        torch.conv2d(image, image).item(),
        (square @ square).sum().item(),
        len(nms(boxes, boxes[:, 2].contiguous(), 0.5)),
    ]
    if results != [512, 512, 2]:
        raise RuntimeError(f"wrong results on {device}")


def run_faiss() -> None:
    import faiss
    import numpy as np

    index, vectors = faiss.index_cpu_to_all_gpus(faiss.IndexFlatIP(8), ngpu=1), np.eye(8, dtype=np.float32)
    index.add(vectors)
    if index.search(vectors, 1)[1].ravel().tolist() != list(range(8)):
        raise RuntimeError("wrong neighbours")


def main(library: str) -> None:
    if library == "faiss":
        return run_faiss()
    import torch

    torch.cuda.init()  # Its error says why torch sees no GPU.
    for number in range(torch.cuda.device_count()):
        run_torch(f"cuda:{number}")


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except Exception as error:  # CUDA's errors put the cause first, and lines of general advice after it.
        sys.exit(str(error).strip().partition("\n")[0] or repr(error))
