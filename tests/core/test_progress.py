"""The lines of progress in a log, which a refresh turns into Prefect's bars."""

from itertools import count
from types import SimpleNamespace

import pytest

from stepgraph.core import console
from stepgraph.core.console import PROGRESS, progress


@pytest.fixture(autouse=True)
def a_minute_for_each_item(monkeypatch):
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=count(0, 60).__next__))


def test_a_line_has_the_count_and_the_time_left(capsys):
    assert list(progress([10, 30, 20], "images", size=int)) == [10, 30, 20]
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["images: 10/60, 05:00 left", "images: 40/60, 01:00 left"]
    assert PROGRESS.fullmatch(lines[1]).group("done", "total") == ("40", "60")


def test_only_an_inner_loop_is_indented(capsys):
    for _ in progress("ab", "videos"):
        list(progress(iter("a"), "frames"))
    list(progress(iter("a"), "after"))
    lines = capsys.readouterr().err.splitlines()
    assert [bool(PROGRESS.fullmatch(line)["indent"]) for line in lines] == [True, False, True, False]


@pytest.mark.parametrize("line", ["warning: a.json: 3", "error: code: 3", "epoch 1/8: loss 0.5"])
def test_other_lines_are_not_progress(line):
    assert not PROGRESS.fullmatch(line)
