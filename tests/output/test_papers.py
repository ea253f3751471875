"""The report's sections on the two papers."""

import pytest
from helpers import ROOT, document, graph, mention, read_yaml
from workflows import DATA, FEATURES, illustrated, train

from reports import table_under
from stepgraph.core.methods import Method
from stepgraph.core.procedure import Step
from stepgraph.output.papers import figures, mm_res, seq_gmper
from stepgraph.output.papers.runs import Runs
from stepgraph.output.report.html import html_report
from stepgraph.project.dataset import Dataset
from stepgraph.project.methods import checked_settings
from stepgraph.storage.models import write_model
from stepgraph.training.data import TrainingData

IDS = [f"photos-{n}" for n in range(10)]
TEXT_IDS = [f"text-{n}" for n in range(5)]


def scored(measure, hits, ids=IDS):
    return {i: {f"{measure}_hits": hits, f"{measure}_gold": 10, f"{measure}_predicted": 10} for i in ids}


def runs(measure, **rows):
    """Each row is a method's hits out of ten, its model, and its settings."""
    methods = {name: Method(model=model, **settings) for name, (_, model, settings) in rows.items()}
    return Runs(methods, {name: scored(measure, hits) for name, (hits, _, _) in rows.items()})


def boxed(id_, split):
    text = "Oil the pan."
    entities = [mention(text, "pan", boxes=[(0, 0, 1, 1)]), mention(text, "Oil", boxes=[])]
    unseen = Step(text=text, entities=[mention(text, "pan")])
    return document(Step(text=text, images=["a.png"], entities=entities), unseen, id=id_, split=split)


class TestMmRes:
    @pytest.fixture(scope="class")
    @classmethod
    def report(cls):
        hits = {"m4": 8, "t3": 6, "t2": 6, "i3": 9}
        test = runs("edge", **{f"my-{model}": (count, model, {}) for model, count in hits.items()})
        for name, documents in test.counts.items():
            documents |= scored("edge", 0 if name == "my-m4" else 3, TEXT_IDS)
        labelled = [illustrated(graph([], [0], id=i, corpus="a|b")) for i in IDS]
        return mm_res.section(test, labelled + [graph([], id=i, corpus="texts") for i in TEXT_IDS], "my-t3")

    def test_all_ten_rows_are_in_the_papers_order_beside_its_figures(self, report):
        _, *rows, chosen = table_under("MM-ReS's Table 3", report)
        assert " ".join(row[0][:2] for row in rows) == "T1 T2 T3 I1 I2 I3 M1 M2 M3 M4"
        assert rows[-1][1:] == [*["80.0"] * 9, "", "78.45", "80.44"]
        assert rows[0][1:] == [*[""] * 10, "55.97", "57.37"] and chosen[:2] == ["chosen: my-t3", "60.0"]

    def test_the_text_rows_are_also_scored_on_documents_with_no_image(self, report):
        rows = table_under("Its text rows, on all 15 test documents", report)
        assert [row[3] for row in rows[1:4]] == ["", "50.0", "50.0"]

    def test_each_claim_gets_a_verdict_on_the_documents_that_can_show_it(self, report):
        claims = {
            row[1]: (row[2], row[3], row[4].split(" ")[0], row[5])
            for row in table_under("MM-ReS's claims", report)
        }
        assert claims["M4 less T3"] == ("4.78", "10", "20.0", "holds")
        assert claims["M4 less I3"] == ("20.01", "10", "-10.0", "does not hold")
        assert claims["T3 less T2"] == ("-0.94", "15", "0.0", "cannot be told here")
        assert claims["M1 less T1"] == ("3.59", "", "", "not run")

    def test_a_clear_gain_on_five_documents_gets_no_verdict_and_the_report_says_why(self):
        labelled = [illustrated(graph([], [0], id=i)) for i in IDS[:5]]
        report = mm_res.section(runs("edge", m4=(9, "m4", {}), t3=(1, "t3", {})), labelled, "m4")
        (row,) = (row for row in table_under("MM-ReS's claims", report) if row[1] == "M4 less T3")
        assert row[4].startswith("80.0") and row[5] == "cannot be told here"
        assert "needs 6 or more documents on which the two methods differ" in report

    def test_the_statistics_keep_a_corpus_s_name_as_text(self, report):
        assert table_under("MM-ReS's Table 1", report)[0] == [r"a\|b", "10", "20", "20"]


GROUNDERS = runs(
    "gmper",
    lacking=(1, "seqgmper_paper", {"tsff": False, "regions": 10, "epochs": 1}),
    whole=(6, "seqgmper_paper", {"regions": 10}),
    no_tsff=(4, "seqgmper_paper", {"regions": 10, "tsff": False, "against": "whole"}),
    few=(5, "seqgmper_paper", {"regions": 5}),
    umt=(3, "umt_evg", {}),
    index=(7, "h_index", {"regions": 18}),
    index_5=(2, "h_index", {"regions": 5}),
)


class TestSeqGmper:
    @pytest.fixture(scope="class")
    @classmethod
    def report(cls):
        return seq_gmper.section(GROUNDERS, GROUNDERS, [boxed(i, "test") for i in IDS], "whole", "owlvit")

    def test_a_row_names_the_detector_that_it_used(self, report):
        rows = {row[0]: (row[1], row[2], row[-1]) for row in table_under("SeqGMPER's Table 2", report)}
        assert rows["UMT-OWL-ViT-EVG"] == ("umt", "30.0", "38.96")
        assert rows["UMT-RCNN-EVG"] == ("not run", "", "33.18")
        assert len(rows) == 13

    def test_an_ablation_differs_from_its_model_in_nothing_else(self, report):
        assert [row[1] for row in table_under("SeqGMPER's Table 3", report)] == [
            "whole",
            "no_tsff",
            "not run",
        ]
        verdicts = [row[-1] for row in table_under("SeqGMPER's claims", report)]
        assert verdicts == ["not run", "not run", "does not hold", "holds", "not run"]

    def test_the_sweep_has_a_curve_for_each_model(self, report):
        rows = table_under("SeqGMPER's Figure 4", report)
        assert rows == [["5", "50.0", "20.0"], ["10", "60.0", ""], ["18", "", "70.0"]]

    def test_the_statistics_count_only_steps_with_box_labels(self, report):
        counts = [cell.split()[0] for cell in table_under("SeqGMPER's Table 1", report)[-1]]
        assert counts == ["test", "10", "10", "20", "10", "10"]


def test_the_starter_has_too_few_of_either_paper_s_rows_for_a_section():
    methods = Dataset(**read_yaml(ROOT / "datasets/starter/dataset.yaml")).methods
    workflow, grounding = (
        Runs(methods[task], dict.fromkeys(methods[task], scored(measure, 5)))
        for task, measure in {"workflow": "edge", "grounding": "gmper"}.items()
    )
    labelled = [boxed(i, "test") for i in IDS]
    assert mm_res.section(workflow, labelled, "tracker") == ""
    assert seq_gmper.section(grounding, grounding, labelled, "ranker", "owlvit") == ""


@pytest.mark.parametrize(
    ("name", "models"), [("experiments", seq_gmper.MODELS), ("full-size", ["seqgmper_paper"])]
)
def test_the_experiments_have_every_row_ablation_and_sweep_under_one_search(name, models):
    dataset = Dataset(**read_yaml(ROOT / "datasets" / name / "dataset.yaml"))
    checked_settings(dataset, read_yaml(ROOT / "params.yaml"), name)
    workflow, grounding = (Runs(dataset.methods[task], {}) for task in ("workflow", "grounding"))
    assert all(map(workflow.first, mm_res.TABLE_3))
    assert all(grounding.first(model) for _, model, _ in seq_gmper.BASELINES)
    for model in models:
        for setting, value in seq_gmper.VARIANTS.values():
            assert value in grounding.variants(grounding.first(model), setting)
    for model in (*models, "h_index"):
        assert len(grounding.variants(grounding.first(model), "regions")) >= 3
    for listed in (workflow, grounding):
        searches = (method.model_extra.get("rate_factors") for method in listed.methods.values())
        assert len({tuple(search) for search in searches if search}) == 1
    rows = [workflow.methods[workflow.first(model)] for model in mm_res.TABLE_3]
    searches = [row.model_extra.get("rate_factors") or row.model_extra["cost_factors"] for row in rows]
    assert len(set(map(len, searches))) == 1 and all(row.pretrain_on for row in rows)


@pytest.mark.slow
def test_the_figures_in_a_browser(tmp_path, tab):
    modalities = runs("edge", **{model: (0, model, {}) for model in figures.MODALITIES})
    branching = illustrated(graph([], [], [0, 1], [], [2, 3], id="<b>x", split="validation"))
    for model in figures.MODALITIES:
        trained = train(model, TrainingData(list(map(illustrated, DATA.train[:3])), []), threshold=0)
        write_model(trained.save(), tmp_path / "workflow" / model)
    chain = illustrated(graph([], [0], id="a", split="validation"))
    assert figures.case_of(modalities, [chain, branching]) == branching
    shown = {
        "MM-ReS": {"case_study": figures.case_study(branching, modalities, tmp_path, FEATURES)},
        "SeqGMPER": {"sweep": figures.sweep_chart(seq_gmper.sweep(GROUNDERS))},
    }
    (page := tmp_path / "index.html").write_text(
        html_report("x", "\n## MM-ReS\n\n## SeqGMPER\n", tmp_path, {}, {}, shown)
    )
    tab.goto(page.as_uri())
    # With no threshold, each model predicts the chain, of whose four edges two are wrong.
    assert [side.locator(".edge.differs").count() for side in tab.locator(".case .procedure").all()] == [
        0,
        2,
        2,
        2,
    ]
    assert tab.locator(".sweep polyline").count() == 2 and tab.get_by_text("<b>x").count() == 1
