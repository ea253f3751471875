from collections import Counter

from helpers import document

from stepgraph.core.procedure import Step
from stepgraph.project.labelling.choose import choose


def pool(score=lambda n: n / 100):
    """Site `a` has the least sure documents, and most of them."""
    return [
        document(
            "Cut.",
            Step(text="Fry.", after=[0], after_scores=[score(n)]),
            id=str(n),
            split="train" if n % 5 else "test",
            site="a" if n < 80 else "b",
            topics=["soup" if n < 60 else "cake"],
        )
        for n in range(100)
    ]


def test_the_least_sure_of_each_site_and_topic_come_first():
    chosen = choose(pool(), 10, 0.3, "uncertainty")
    assert [pick.procedure.id for pick in chosen[:8]] == ["1", "81", "61", "82", "2", "83", "62", "84"]
    assert Counter(pick.labellers for pick in chosen) == {1: 7, 2: 3}


def test_held_out_documents_are_blank_and_no_score_chooses_them():
    ours, theirs = (
        choose(documents, 20, 0, "uncertainty")[16:] for documents in (pool(), pool(lambda n: 1 - n / 100))
    )
    assert (
        ours == theirs
        and [(pick.procedure.split, pick.procedure.is_labelled) for pick in ours] == [("test", False)] * 4
    )
    assert ours != choose(pool(), 20, 0, "uncertainty", seed=1)[16:]


def test_a_small_pool_is_taken_whole():
    assert len(choose(pool()[:7], 20, 1, "random")) == 7 and choose([], 5, 0, "random") == []
