"""What `stepgraph compare` finds between two runs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stepgraph.core.errors import StepgraphError
from stepgraph.core.params import parse_yaml
from stepgraph.evaluation.comparisons import Verdict, changed, gain, verdict
from stepgraph.evaluation.paired import pair
from stepgraph.project.runs.lock import locked_stages
from stepgraph.project.runs.staleness import refuse_stale
from stepgraph.project.runs.stored import StoredRun, changes
from stepgraph.tasks.base import Task
from stepgraph.tasks.registry import TASKS

COUNTED = ("corpora", "crawl", "parse", "filter", "keyframes", "align", "assemble", "features", "predict")
MOVERS = 10

Change = tuple[str, Any, Any]


class Score(NamedTuple):
    method: str
    measure: str
    documents: int
    before: float
    now: float
    interval: tuple[float, float]
    verdict: Verdict


class Mover(NamedTuple):
    points: float
    id: str
    before: float
    now: float
    method: str
    measure: str


@dataclass
class Comparison:
    old: StoredRun
    new: StoredRun
    split: str
    scores: list[Score] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)  # methods
    notes: list[str] = field(default_factory=list)
    movers: list[Mover] = field(default_factory=list)
    metrics: list[Change] = field(default_factory=list)
    params: list[Change] = field(default_factory=list)
    data: list[Change] = field(default_factory=list)

    @property
    def is_worse(self) -> bool:
        return any(score.verdict == "worse" for score in self.scores)


def compare_runs(old: StoredRun, new: StoredRun, split: str, methods: list[str]) -> Comparison:
    """Of all methods, if `methods` names none. Stale runs are refused."""
    found, known = Comparison(old, new, split), set[str]()
    for run in (old, new):
        if not any(run.metrics(task.name) for task in TASKS):
            raise StepgraphError(f"reports/{run.dataset}: {run} has no scores there")
    for run in (new, old):
        refuse_stale(run)
    for task in TASKS:
        known |= _compare_task(found, task, methods)
    if unknown := [name for name in methods if name not in known]:
        raise StepgraphError(
            f"--method: neither run has {unknown[0]!r}; choose from {', '.join(sorted(known))}"
        )
    if not found.scores and not found.unchanged:
        raise StepgraphError(
            f"reports/{new.dataset}: no verdict, as {old} and {new} have scored no method on the same "
            f"{split} documents"
        )
    found.movers = sorted(found.movers, key=lambda mover: -abs(mover.points))[:MOVERS]
    found.metrics = changes(*(_scores(run, split, methods) for run in (old, new)))
    found.params = changes(_params(old), _params(new))
    found.data = changes(_data(old), _data(new))
    return found


def _compare_task(found: Comparison, task: Task, methods: list[str]) -> set[str]:
    old, new = (run.counts(task.name, found.split) for run in (found.old, found.new))
    before, now = ({id_ for own in run.values() for id_ in own} for run in (old, new))
    if before != now:
        found.notes.append(
            f"The {found.split} documents for {task.name} differ: {len(before - now)} left and "
            f"{len(now - before)} came. The verdicts are on the {len(before & now)} that both runs hold."
        )
    pairs = [(name, name) for name in new if name in old]
    chosen = found.old.chosen(task.name), found.new.chosen(task.name)
    if chosen[0] in old and chosen[1] in new and chosen[0] != chosen[1]:
        pairs.insert(0, (str(chosen[0]), str(chosen[1])))
        found.notes.append(f"Predictions of {task.name} used {chosen[0]}, and now use {chosen[1]}.")
    for run, alone in ((found.old, old.keys() - new.keys()), (found.new, new.keys() - old.keys())):
        found.notes += [f"Only {run} has {', '.join(sorted(alone))}."] * bool(alone)

    relabelled = set()
    for first, second in (own for own in pairs if not methods or own[1] in methods):
        name = second if first == second else f"{first}, then {second}"
        by_measure = {m: own for m in task.measures if (own := pair(old[first], new[second], m))}
        if not any(changed(own.counts) for own in by_measure.values()):
            found.unchanged += [name] * bool(by_measure)
            continue
        for number, (measure, own) in enumerate(by_measure.items()):
            estimate = gain(own.counts)
            interval, judged = (estimate.low, estimate.high), verdict(own.counts, estimate)
            found.scores.append(Score(name, measure, len(own.ids), *own.scores, interval, judged))
            found.movers += [Mover(*row, name, measure) for row in own.movers() if number == 0]
            relabelled |= {i for i, (a, b) in zip(own.ids, own.counts[:, :, 1], strict=True) if a != b}
    if relabelled:
        found.notes.append(f"The gold labels for {task.name} differ in {len(relabelled)} of the documents.")
    return {*old, *new}


def _scores(run: StoredRun, split: str, methods: list[str]) -> dict[str, Any]:
    return {
        task.name: {
            name: own.get(split, {})
            for name, own in run.metrics(task.name).items()
            if name in (methods or [name])
        }
        for task in TASKS
    }


def _params(run: StoredRun) -> dict[str, Any]:
    files = {"": "params.yaml", "dataset": f"datasets/{run.dataset}/dataset.yaml"}
    return {name: parse_yaml(run.read(path) or "", f"{path} in {run}") for name, path in files.items()}


def _data(run: StoredRun) -> dict[str, Any]:
    labels = run.read(f"datasets/{run.dataset}/labels.jsonl") or ""
    tables = {f"data/{run.dataset}/{stage}" for stage in COUNTED}
    outs = (out for stage in locked_stages(run).values() for out in stage.outs)
    return {stage: run.metrics(stage) for stage in COUNTED} | {
        "imported labels": len(labels.strip().splitlines()),
        "hash": {out.path: out.md5[:7] for out in outs if out.path in tables},
    }
