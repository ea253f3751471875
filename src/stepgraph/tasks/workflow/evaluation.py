"""Score every workflow method beside the chain."""

from collections import defaultdict

from stepgraph.core.console import progress
from stepgraph.evaluation.results import Results
from stepgraph.tasks.evaluation import Evaluation
from stepgraph.tasks.workflow.methods.chain import Chain
from stepgraph.tasks.workflow.metrics import document_counts, edge_outcomes, summarise


def evaluate(job: Evaluation) -> str:
    """Write the scores, and return the method that predictions use."""
    models = {"chain": Chain(Chain.settings_class(), Chain.state_class())} | job.load_models()
    results = Results(summarise)
    outcomes: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    # Documents are the outer loop, so that the models share the encoders' work.
    for gold in progress(job.documents, "documents"):
        for name, model in models.items():
            predicted = model.predict(gold.without_labels(), job.features)
            results.add(name, gold, document_counts(gold, predicted))
            if gold.split == "test":
                outcomes[name] += edge_outcomes(gold, predicted)
    results.write(job.reports, job.task.name)
    job.write_comparisons(results, list(job.task.measures))
    chosen = job.choose(results)
    job.write_calibration(outcomes[chosen])
    return chosen
