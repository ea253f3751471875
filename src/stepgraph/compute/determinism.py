"""Making a GPU give the same bytes at each run. The CPU does so as it is, and is left alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.utils.deterministic

# torch raises an error with these words, after the operation's name, if it has no deterministic kernel.
NO_KERNEL = " does not have a deterministic implementation"


def set_up_gpu() -> None:
    """Fix the GPU's choice of kernels for this process. Call it before the first one runs."""
    # cuDNN's LSTM needs a fixed workspace to repeat itself, and the variable is read only once.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = True, False
    # cuDNN would round float32 to TF32's 10 bits on newer GPUs, under cache keys that say float32.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    # Filling each new tensor would cost a kernel, and only helps code that reads one before writing it.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


@contextmanager
def deterministic(strict: bool = True) -> Iterator[None]:
    """Use torch's deterministic kernels. If `strict`, an operation that has none raises an error.

    This is not set for the whole process, because torchvision would then compile a `roi_align` of its own,
    which needs a C compiler. Only that operation's gradient varies, and nothing trains through it.
    """
    mode = torch.get_deterministic_debug_mode()
    torch.use_deterministic_algorithms(True, warn_only=not strict)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(mode > 0, warn_only=mode == 1)
