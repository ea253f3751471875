from helpers import document

from stepgraph.core.procedure import Step
from stepgraph.curate.statistics import sizes


def test_sizes_tell_working_steps_from_remarks():
    counts = sizes(
        [
            document(
                Step(text="Chop the onion. Fry it.", images=["/a.jpg"]),
                Step(text="Add approx. 2 tbsp. oil."),
                Step(text="Enjoy!", is_step=False, images=["/b.jpg"]),
            )
        ]
    )
    assert (counts["steps"], counts["working_steps"], counts["working_steps_with_images"]) == (3, 2, 1)
    assert counts["sentences"] == 4


def test_an_image_that_two_steps_share_counts_once_as_it_does_when_offered():
    shown = Step(text="Stir.", images=["/a.jpg"])
    assert sizes([document(shown, shown), document(shown)])["images"] == 2
