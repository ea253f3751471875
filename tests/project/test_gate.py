import pytest

from stepgraph.project.gate.checks import checks
from stepgraph.project.gate.settings import RefreshSettings
from stepgraph.project.runs.stored import StoredRun
from stepgraph.storage.reports import write_csv, write_json


def stored(folder, hits=None, kept=100, read=(90, 10), read_now=(0, 0), sitemaps=1, method="ours"):
    """`hits` has each validation document's right edges, of 100."""
    reports = folder / "reports/web"
    rows = [
        {
            "method": method,
            "split": split,
            "id": id_,
            "edge_hits": hits,
            "edge_gold": 100,
            "edge_predicted": 100,
        }
        for split, documents in [("validation", hits or {"a": 80}), ("test", {"t": kept % 7})]
        for id_, hits in documents.items()
    ]
    pages = {
        name: {"procedure": pages[0], "unrecognised": pages[1]}
        for name, pages in [("read", read), ("read_now", read_now)]
        if any(pages)
    }
    write_csv(rows, reports / "workflow_counts.csv", [])
    write_json({"workflow": method}, reports / "chosen.json")
    write_json({"kept": {"site": kept} if kept else {}}, reports / "filter.json")
    write_json({"site": pages | {"sitemap": {"ok": sitemaps}}}, reports / "crawl.json")
    return StoredRun(folder, "web")


@pytest.mark.parametrize(
    ("now", "fall"),
    [
        ({"hits": {"a": 79}}, None),
        ({"hits": {"a": 78}}, "edge F1 on 1 validation documents fell from 80 to 78"),
        ({"hits": {"a": 80, "new and hard": 0}}, None),
        ({"hits": {"a": 70, "new and easy": 100}}, "fell from 80 to 70"),
        ({"hits": {"a": 70}, "method": "another"}, "fell from 80 to 70"),
        ({"kept": 81}, None),
        ({"kept": 80}, "site: procedures kept fell from 100 to 80"),
        ({"kept": 0}, "fell from 100 to 0"),
        ({"read_now": (0, 2)}, None),  # These are too few pages to tell.
        ({"read_now": (0, 5)}, "among the 5 new or changed fell from 90 to 0"),
        ({"read_now": (75, 25)}, None),
        ({"sitemaps": 0}, "sitemaps and listings that answer fell from 1 to 0"),
    ],
)
def test_what_shuts_the_gate(tmp_path, now, fall):
    found = checks(stored(tmp_path / "last"), stored(tmp_path / "now", **now), RefreshSettings())
    assert [fall in str(check) for check in found if not check.passed] == ([True] if fall else [])


def test_the_limits_are_settings_and_a_first_run_passes(tmp_path):
    worse = stored(tmp_path / "now", hits={"a": 76}, kept=60)
    lenient = RefreshSettings(max_f1_fall=5, max_yield_fall=50)
    assert all(check.passed for check in checks(stored(tmp_path / "last"), worse, lenient))
    assert checks(StoredRun(tmp_path / "none", "web"), worse, RefreshSettings()) == []
