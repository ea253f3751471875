"""SeqGMPER's tables, sweep and claims (Ren et al., 2024), beside our runs of its methods."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stepgraph.core.procedure import SPLITS, Procedure
from stepgraph.core.templates import render_markdown
from stepgraph.output.papers.runs import VERDICT_RULE, Claim, Runs, cell, table
from stepgraph.tasks.grounding.metrics import summarise

HEADING = "SeqGMPER"
STATISTICS = ("documents", "steps", "entities", "groundable", "ungroundable")
TABLE_1 = {
    "train": (809, 4794, 19869, 11029, 8840),
    "validation": (122, 701, 2738, 1252, 1486),
    "test": (299, 1341, 5836, 2854, 2982),
}
# Each row has its published name, our model and its published F1.
BASELINES = [
    ("BiLSTM-CRF-None", "bilstm_crf", 15.17),
    ("BERT-None", "bert", 20.24),
    ("BERT-CRF-None", "bert_crf", 20.79),
    ("BARTNER-None", "bartner", 21.53),
    ("UMT-RCNN-EVG", "umt_detr_evg", 33.18),
    ("UMT-VinVL-EVG", "umt_evg", 38.96),
    ("UMGF-VinVL-EVG", "umgf_evg", 38.76),
    ("ITA-VinVL-EVG", "ita_evg", 39.78),
    ("BARTNER-VinVL-EVG", "bartner_evg", 36.70),
    ("H-Index", "h_index", 42.38),
]
PUBLISHED = {title: f1 for title, _, f1 in BASELINES} | {
    "SeqGMPER-None": 40.53,
    "SeqGMPER": 44.28,
    "without TSFF": 42.62,
    "without VSFF": 42.35,
}
TABLE_4 = {"span": ("PER", 80.96), "groundable": ("BGC", 75.35), "grounded": ("GPE", 61.66)}
VARIANTS = {
    "SeqGMPER-None": ("groundable_threshold", 1),
    "without TSFF": ("tsff", False),
    "without VSFF": ("vsff", False),
}
MODELS = ("seqgmper_paper", "seqgmper")
CLAIMS = [
    Claim("it beats text alone", "SeqGMPER", "BARTNER-None"),
    Claim("images help to find spans", "SeqGMPER-None", "BARTNER-None"),
    Claim("it beats one step at a time", "SeqGMPER", "H-Index"),
    Claim("TSFF helps", "SeqGMPER", "without TSFF"),
    Claim("VSFF helps", "SeqGMPER", "without VSFF"),
]
DETECTORS = {"owlvit": "OWL-ViT", "owlvit_siglip": "OWL-ViT", "vinvl": "VinVL", "glip": "GLIP"}

Names = Mapping[str, str | None]  # a method for each of the paper's rows


def section(test: Runs, validation: Runs, labelled: Sequence[Procedure], chosen: str, proposer: str) -> str:
    """Return the section as Markdown, or nothing if the data set has fewer than two of the paper's rows."""
    boxed = [procedure for procedure in labelled if procedure.has_box_labels]
    test = test.on({procedure.id for procedure in boxed})
    baselines = {title: test.first(model) for title, model, _ in BASELINES}
    models = {model: _with_variants(test, model) for model in MODELS if _whole(test, model)}
    if sum(map(bool, baselines.values())) + len(models) < 2 or not test.documents:
        return ""

    def rows(names: Names, *titles: str) -> list[dict[str, str]]:
        return [_row(test, title, names[title], DETECTORS.get(proposer, proposer)) for title in titles]

    main = rows(baselines, *baselines)
    main += [row for names in models.values() for row in rows(names, "SeqGMPER-None", "SeqGMPER")]
    ablation = (
        row for names in models.values() for row in rows(names, "SeqGMPER", "without TSFF", "without VSFF")
    )
    curves = sweep(validation)
    return render_markdown(
        __package__,
        "seq_gmper.md.jinja",
        statistics=table(_statistics(boxed)),
        documents=test.documents,
        table_2=table([*main, _row(test, "chosen", chosen, "")]),
        has_models=bool(models),
        table_3=table(ablation),
        table_4=table(row for names in models.values() for row in _subtasks(test, names["SeqGMPER"])),
        sweep=curves
        and table({"K": k} | {m: c.get(k, "") for m, c in curves.items()} for k in sizes_of(curves)),
        verdict_rule=VERDICT_RULE,
        claims=table(_claim(claim, test, baselines | names) for names in models.values() for claim in CLAIMS),
    )


def sweep(validation: Runs) -> dict[str, dict[int, float]]:
    """Return GMPER F1 by K, for each model that was trained with several."""
    curves = {}
    for model in (*MODELS, "h_index"):
        trained = validation.variants(_whole(validation, model), "regions")
        scores = {k: summarise(validation.of(trained[k]).values()) for k in sorted(filter(None, trained))}
        if len(curve := {k: round(s["gmper_f1"], 1) for k, s in scores.items() if "gmper_f1" in s}) > 1:
            curves[model] = curve
    return curves


def sizes_of(curves: Mapping[str, Mapping[int, float]]) -> list[int]:
    return sorted({size for curve in curves.values() for size in curve})


def _whole(runs: Runs, model: str) -> str | None:
    return runs.first(model, unless=dict(VARIANTS.values()))


def _with_variants(runs: Runs, model: str) -> dict[str, str | None]:
    whole = _whole(runs, model)
    variants = {title: runs.variants(whole, key).get(value) for title, (key, value) in VARIANTS.items()}
    return {"SeqGMPER": whole, **variants}


def _statistics(boxed: Sequence[Procedure]) -> Iterator[dict[str, Any]]:
    for split in SPLITS:
        documents = [procedure for procedure in boxed if procedure.split == split]
        steps = [step for procedure in documents for step in procedure.steps if step.has_box_labels]
        seen = [bool(entity.boxes) for step in steps for entity in step.entities or []]
        ours = len(documents), len(steps), len(seen), seen.count(True), seen.count(False)
        pairs = zip(STATISTICS, ours, TABLE_1[split], strict=True)
        yield {"split": split} | {name: f"{here} ({published})" for name, here, published in pairs}


def _row(runs: Runs, title: str, name: str | None, detector: str) -> dict[str, str]:
    scores = summarise(runs.of(name).values())
    return {
        "row": title.replace("VinVL", detector).replace("RCNN", "DETR") if name else title,
        "method": name or "not run",
        "P": cell(scores, "gmper_precision"),
        "R": cell(scores, "gmper_recall"),
        "F1": cell(scores, "gmper_f1", with_interval=True),
        "span F1": cell(scores, "span_f1"),
        "published F1": f"{PUBLISHED[title]:.2f}" if title in PUBLISHED else "",
    }


def _subtasks(runs: Runs, name: str | None) -> Iterator[dict[str, Any]]:
    scores = summarise(runs.of(name).values())
    for measure, (task, published) in TABLE_4.items():
        yield {
            "method": name,
            "task": task,
            "P": cell(scores, f"{measure}_precision"),
            "R": cell(scores, f"{measure}_recall"),
            "F1": cell(scores, f"{measure}_f1", with_interval=True),
            "published F1": f"{published:.2f}",
        }


def _claim(claim: Claim, runs: Runs, names: Names) -> dict[str, Any]:
    text, winner, loser = claim
    return {
        "method": names["SeqGMPER"],
        "claim": text,
        "GMPER F1 of": f"{winner} less {loser}",
        "published": f"{PUBLISHED[winner] - PUBLISHED[loser]:.2f}",
    } | runs.judged(names[winner], names[loser], "gmper")
