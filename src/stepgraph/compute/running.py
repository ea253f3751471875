"""Run a frozen network over many inputs, so that no result depends on the others or on the number of cores.

On a CPU each core takes one input at a time, from decoding to result, which is also the fastest way. On a GPU
the cores decode ahead, and every batch is padded to one size, so that the same kernels are always chosen.
One input therefore costs a GPU as much as a full batch: give `each` all the inputs that are known.
"""

import ctypes
import platform
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Generic, TypeVar

import torch
from torch import Tensor

from stepgraph.compute.devices import device
from stepgraph.compute.tensors import moved
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")


def _reuse_freed_memory() -> None:
    """Make glibc keep freed memory.

    Otherwise it returns each layer's output to the kernel, and page-faults it in again for the next layer.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # These numbers come from malloc.h.
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


@cache
def _pool() -> tuple[ThreadPoolExecutor, int]:
    """Return a pool with a thread for each of torch's cores, and its size.

    Inside those threads, torch is single-threaded.
    """
    _reuse_freed_memory()
    cores = torch.get_num_threads()
    pool, started = ThreadPoolExecutor(cores), threading.Barrier(cores)

    def start(_: int) -> None:
        torch.get_num_threads()  # A thread's first call resets its thread count to the process's.
        torch.set_num_threads(1)
        started.wait()

    list(pool.map(start, range(cores)))
    torch.set_num_threads(cores)
    return pool, cores


def in_threads(work: Callable[[T], R], items: Iterable[T], ahead: int = 0) -> Iterator[R]:
    """Map `work` over the items on every core, and yield the results in order.

    It runs only a little ahead of the consumer, so memory use is bounded.
    """
    pool, cores = _pool()
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > max(ahead, 2 * cores):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@dataclass
class Runner(Generic[T, R]):
    prepare: Callable[[T], Tensor]  # returns the same shape for every input
    forward: Callable[[Tensor], Sequence[R]]  # a result for each row of a batch
    batch: int  # The batch size on a GPU. It is halved permanently when memory runs out.

    def __call__(self, item: T) -> R:
        return next(self.each([item], lambda source: source))

    def each(self, sources: Iterable[S], read: Callable[[S], T]) -> Iterator[R]:
        """Yield the result for each source, in order. `read` may be slow, since it runs on every core."""

        def load(source: S) -> Tensor:
            return self.prepare(read(source))

        if device() == "cpu":
            yield from in_threads(lambda source: self._forward([load(source)], 1)[0], sources)
            return
        inputs = in_threads(load, sources, 2 * self.batch)
        while rows := list(islice(inputs, self.batch)):
            yield from self._in_batches(rows)

    def _in_batches(self, rows: list[Tensor]) -> Iterator[R]:
        while rows:
            chunk = rows[: self.batch]
            try:
                results = self._forward(chunk, self.batch)
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise StepgraphError("the GPU has no memory left, even for one input at a time") from None
                self.batch //= 2
                say(f"warning: the GPU ran out of memory; going on in batches of {self.batch}")
                continue
            yield from results[: len(chunk)]
            rows = rows[len(chunk) :]

    @torch.inference_mode()
    def _forward(self, rows: list[Tensor], size: int) -> Sequence[R]:
        rows = moved(rows, device())  # The padding is made there, and so is not copied.
        return self.forward(torch.stack(rows + rows[:1] * (size - len(rows))))
