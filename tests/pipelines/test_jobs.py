"""How work is divided into jobs, and a cluster among workers."""

import re
from functools import partial
from itertools import pairwise

import pytest
from helpers import document
from hypothesis import given
from hypothesis import strategies as st

from pipelines.cluster.shares import Share, share_of
from pipelines.jobs import Job, batches
from pipelines.workers import Workers
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Step
from stepgraph.encoders.table import shards, stored_shards

NODES = [{"CPU": 32, "GPU": 4}, {"CPU": 48, "GPU": 4}, {"CPU": 2}, {}]


@given(st.lists(st.integers(0, 20)), st.integers(1, 15))
def test_batches_keep_the_order_and_are_as_full_as_the_limit_lets_them_be(weights, limit):
    made = list(batches(weights, limit, int))
    assert [weight for batch in made for weight in batch] == weights
    assert all(len(batch) == 1 or 0 <= sum(batch) <= limit for batch in made) and all(made)
    assert all(sum(batch) + following[0] > limit for batch, following in pairwise(made))


def test_a_worker_takes_one_gpu_and_its_part_of_the_cores():
    assert share_of(NODES, "auto") == share_of(NODES, "cuda") == Share(cores=8, gpus=1)
    assert Share(8, 1).places(NODES) == 8
    assert share_of(NODES, "cpu") == share_of(NODES[2:], "auto") == Share(cores=2, gpus=0)
    assert Share(2, 0).places(NODES) == 41
    assert share_of([{"CPU": 1, "GPU": 2}], "auto").places([{"CPU": 1, "GPU": 2}]) == 2


@pytest.mark.parametrize(
    "nodes, choice, cause", [(NODES[2:], "cuda", "has no GPU"), (NODES[3:], "auto", "offers a core")]
)
def test_a_cluster_that_cannot_do_the_work_is_refused(nodes, choice, cause):
    with pytest.raises(StepgraphError, match=cause):
        share_of(nodes, choice)


def photographed(count):
    return [document(Step(text="Stir.", images=["a.png"] * 16), id=str(n)) for n in range(count)]


@pytest.mark.parametrize("documents, tables", [(0, 1), (16, 1), (17, 2), (33, 4), (1000, 64)])
def test_the_number_of_feature_tables_follows_the_images(tmp_path, documents, tables):
    written = shards(procedures := photographed(documents), tmp_path)
    assert len(written) == tables and sum(map(len, written.values())) == documents
    for table in written:
        table.touch()
    assert stored_shards(procedures, tmp_path) == written


def test_a_new_document_changes_one_table(tmp_path):
    before, after = shards(photographed(900), tmp_path), shards(photographed(901), tmp_path)
    assert sum(before[table] != after[table] for table in before) == 1


@pytest.mark.slow
def test_a_flow_gives_results_in_order_and_tries_a_crashed_job_again(server, capsys):
    tries = []

    def crash():
        tries.append(1)
        raise ZeroDivisionError("a fault")

    with Workers("test", ComputeSettings(device="cpu"), always_a_flow=True) as workers:
        assert workers.run_all("items", [Job(f"{{{n}}}", partial(str, n)) for n in range(3)]) == [
            "0",
            "1",
            "2",
        ]
        with pytest.raises(StepgraphError) as raised:
            workers.run_all("items", [Job("a.mp4", crash)])
    assert re.fullmatch(r"a\.mp4 failed on \S+: ZeroDivisionError: a fault", str(raised.value))
    assert len(tries) == 3 and "Traceback" in capsys.readouterr().err
