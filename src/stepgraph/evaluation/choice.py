"""Choosing the method that predictions use."""

from collections.abc import Mapping, Sequence

from stepgraph.core.methods import Method
from stepgraph.evaluation.comparisons import gain, stacked, verdict
from stepgraph.evaluation.counts import Rows, has_score


def default_method(methods: Mapping[str, Method], model: str) -> str:
    """Return the model's method of the same name, or else its first method, or else the first of all."""
    candidates = [name for name, method in methods.items() if method.model == model]
    return model if model in candidates else (candidates or list(methods))[0]


def choose(runs: Mapping[str, Rows], default: str, measures: Sequence[str]) -> str:
    """Return the default, unless another method is better beyond noise.

    Of several better ones, the one furthest ahead wins. The first of the `measures` that has labels decides,
    and a challenger must not be worse on a later one.
    """
    leads = {}
    for name, rows in runs.items():
        pairs = (stacked([runs[default], rows], measure) for measure in measures)
        gains = [(counts, gain(counts)) for counts in pairs if has_score(counts)]
        verdicts = [verdict(*pair) for pair in gains]
        if verdicts[:1] == ["better"] and "worse" not in verdicts:
            leads[name] = gains[0][1].value
    return max(leads, key=leads.__getitem__, default=default)
