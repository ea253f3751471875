"""Which of torch's operations run under its deterministic mode, backward passes included."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# The operations behind the list in `torch.use_deterministic_algorithms`'s documentation, of those that raise
# on CUDA. That list has NLLLoss, but only its kernel for images raises.
NO_DETERMINISTIC_KERNEL = set(
    """
    avg_pool3d_backward _adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward
    adaptive_max_pool2d_backward fractional_max_pool2d_backward fractional_max_pool3d_backward
    max_unpool2d max_unpool3d upsample_linear1d_backward upsample_bilinear2d_backward
    upsample_bicubic2d_backward upsample_trilinear3d_backward reflection_pad1d_backward
    reflection_pad2d_backward reflection_pad3d_backward nll_loss2d_forward _ctc_loss_backward
    _embedding_bag_backward put put_ histc bincount median grid_sampler_2d_backward
    grid_sampler_3d_backward scatter_reduce scatter_reduce_
    """.split()
)


class DeterministicOperations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if torch.get_deterministic_debug_mode() == 2:
            self.names.add(function.overloadpacket.__name__)
        # The stand-in would take this for a new call of the caller's.
        with torch._C.DisableTorchFunction():
            return function(*args, **(kwargs or {}))
