"""A job is the unit of work that a stage gives to a worker."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from stepgraph.core.errors import StepgraphError

T = TypeVar("T")
R = TypeVar("R")


class JobCrashed(StepgraphError):
    """A job failed for another cause than bad input, so another try may pass."""


@dataclass(frozen=True)
class Job(Generic[R]):
    item: str  # what it works on, for Prefect's pages and for errors
    call: Callable[[], R]  # It is pickled for a cluster, and must be safe to run twice.
    size: int = 1  # how much it adds to the stage's progress

    def failure(self, host: str, error: BaseException) -> StepgraphError:
        if isinstance(error, StepgraphError):
            return StepgraphError(f"{self.item} failed on {host}: {error}")
        cause = " ".join(str(error).split())
        return JobCrashed(f"{self.item} failed on {host}: {type(error).__name__}: {cause}")


def batches(items: Iterable[T], limit: int, weight: Callable[[T], int] = lambda _: 1) -> Iterator[list[T]]:
    """Yield the items in order, in batches that weigh at most `limit`. A heavier item goes alone."""
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and total + weight(item) > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += weight(item)
    if batch:
        yield batch


def name_of_batch(names: list[str]) -> str:
    return names[0] + (f" and the next {len(names) - 1}" if len(names) > 1 else "")
