"""What a small starter gives, when run through real DVC, Prefect, ffmpeg and the pretrained models."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from projects import (
    metrics,
    run,
)

from stepgraph.storage.tables import read_table

pytestmark = pytest.mark.slow


def test_every_stage_does_its_work(starter):
    assert metrics(starter, "starter/filter")["dropped"] == {"starter/instructables": {"too_few_steps": 1}}
    keyframes = metrics(starter, "starter/keyframes")
    assert keyframes["videos"] == 5 and 8 < keyframes["kept"] < keyframes["sampled"] / 2
    assert metrics(starter, "starter/assemble")["labelled"]["starter"]["train"]["documents"] == 2
    assert metrics(starter, "starter/workflow").keys() == {"chain", "trees", "m3", "tracker"}
    detectors = {
        name for name, scores in metrics(starter, "starter/workflow").items() if "not_step_f1" in str(scores)
    }
    assert detectors == {"tracker"}  # The others must not be credited with the gold labels.
    baselines = {"no_box", "constant_box", "zero_shot"}
    assert metrics(starter, "starter/grounding").keys() == {"seqgmper", "ranker", *baselines}
    (tea,) = read_table(starter / "data/starter/predict/procedures.parquet")
    assert tea.has_graph and tea.origins.after == tea.origins.is_step == "predicted"
    assert all(Path(step.images[0]).is_file() for step in tea.steps)
    chain = metrics(starter, "starter/workflow")["chain"]["test"]["starter"]["edge_f1"]
    assert re.search(rf"\| chain +\| {chain} \(", (starter / "reports/starter/report.md").read_text())
    assert str(starter.parent) not in (starter / "dvc.lock").read_text()


def test_the_html_report_shows_documents_and_the_committed_ones_do_not(starter, tab):
    (gold,) = (
        p for p in read_table(starter / "data/starter/assemble/labelled.parquet") if p.split == "validation"
    )
    tab.set_viewport_size({"width": 360, "height": 800})
    tab.goto((starter / "data/starter/report/index.html").as_uri())
    assert tab.locator(".interval", has_text="chain").count() == 4 and tab.locator("polyline").count()
    assert gold.title in tab.inner_text("summary >> nth=0") and tab.locator(".differs").count()
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert run(starter, "git", "grep", "-F", gold.steps[0].text, "--", "reports").returncode == 1
    assert run(starter, "git", "check-ignore", "data/starter/report").returncode == 0


def test_the_flows_report_a_task_for_each_site_video_and_shard(cold_run):
    tasks = json.loads((cold_run / "tasks.json").read_text())
    done = Counter(task["task_key"].rpartition("-")[0] for task in tasks if task["state_type"] == "COMPLETED")
    assert done == {"starter_host": 3, "run_job": 7}
    names = {task["name"] for task in tasks}
    assert {"labelled/shard-0", "unlabelled/shard-0"} <= names
    assert sum(name.endswith(".mp4") for name in names) == 5
