"""Run a frozen network over many inputs, so that no result depends on the others or on the number of cores.

On a CPU each core takes one input at a time, from decoding to result, which is also the fastest way. On a GPU
the cores decode ahead, and every batch is padded to one size, so that the same kernels are always chosen.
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
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")


def _reuse_freed_memory() -> None:
    """glibc would give each layer's output back to the kernel, and fault it in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # as malloc.h numbers them
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


@cache
def _pool() -> tuple[ThreadPoolExecutor, int]:
    """A thread for each of torch's cores. Inside them, torch starts no threads of its own."""
    _reuse_freed_memory()
    cores = torch.get_num_threads()
    pool, started = ThreadPoolExecutor(cores), threading.Barrier(cores)

    def start(_: int) -> None:
        torch.get_num_threads()  # a thread's first call resets its number to the process's
        torch.set_num_threads(1)
        started.wait()

    list(pool.map(start, range(cores)))
    torch.set_num_threads(cores)
    return pool, cores


def in_threads(work: Callable[[T], R], items: Iterable[T], ahead: int = 0) -> Iterator[R]:
    """`map`, on every core. It stays only a little ahead of its reader, so memory does not grow."""
    pool, cores = _pool()
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > max(ahead, 2 * cores):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


@dataclass
class Runner(Generic[T, R]):
    prepare: Callable[[T], Tensor]  # of one shape, whatever the input
    forward: Callable[[Tensor], Sequence[R]]  # a result for each row of a batch
    batch: int  # on a GPU. It is halved for good when memory runs out

    def __call__(self, item: T) -> R:
        return next(self.each([item], lambda own: own))

    def each(self, sources: Iterable[S], read: Callable[[S], T]) -> Iterator[R]:
        """Results in order. `read` may be slow: it runs on every core."""

        def ready(source: S) -> Tensor:
            return self.prepare(read(source))

        if device() == "cpu":
            yield from in_threads(lambda source: self._forward([ready(source)])[0], sources)
            return
        inputs = in_threads(ready, sources, 2 * self.batch)
        while rows := list(islice(inputs, self.batch)):
            yield from self._in_batches(rows)

    def _in_batches(self, rows: list[Tensor]) -> Iterator[R]:
        while rows:
            part = rows[: self.batch]
            try:
                results = self._forward(part + part[:1] * (self.batch - len(part)))
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise StepgraphError("the GPU has no memory left, even for one input at a time") from None
                self.batch //= 2
                say(f"warning: the GPU ran out of memory; going on in batches of {self.batch}")
                continue
            yield from results[: len(part)]
            rows = rows[len(part) :]

    @torch.inference_mode()
    def _forward(self, rows: list[Tensor]) -> Sequence[R]:
        return self.forward(torch.stack(rows).to(device()))
