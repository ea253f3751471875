"""Real saved pages, against the answers that come with them. They are not part of the project."""

import json
from collections import Counter

import pytest

from stepgraph.core.procedure import Procedure
from stepgraph.readers.parse import read_page


@pytest.fixture(scope="module")
def pages(beside_mirror):
    answers = json.loads(beside_mirror("pages/expected.json").read_text())
    return [
        (name, answer, read_page(beside_mirror(f"pages/{name}").read_bytes(), name).found)
        for name, answer in answers.items()
    ]


def test_each_page_is_of_its_kind(pages):
    for name, answer, found in pages:
        assert ("article" if isinstance(found, Procedure) else found.kind) == answer["kind"], name
        if "n_members" in answer:
            assert len(found.pages) == answer["n_members"]


def test_the_three_sites(pages):
    for name, answer, page in pages:
        if answer["kind"] != "article" or name.startswith("other/"):
            continue
        found = {
            "title": page.title,
            "n_steps": len(page.steps),
            "first_step_starts": page.steps[0].text[: len(answer["first_step_starts"])],
            "last_step_starts": page.steps[-1].text[: len(answer["last_step_starts"])],
            "images_per_step": [len(step.images) for step in page.steps],
            "videos_per_step": [len(step.videos) for step in page.steps],
            "video_urls": page.all_videos + page.embeds,
            "n_ingredients": len(page.ingredients),
            "n_supplies": len(page.ingredients),
            "n_things_needed": len(page.things_needed),
            "licence": page.licence or "none stated (all rights reserved)",
            "steps_per_section": list(Counter(step.section for step in page.steps).values()),
        }
        stated = {
            key: answer[key] for key in found if answer.get(key) not in (None, [None] * len(page.steps))
        }
        assert {key: found[key] for key in stated} == stated, name
        assert page.site == name.partition("/")[0]
        assert (page.sections == "methods") == (answer.get("section_kind") == "methods"), name
        licences = [licence.lower() for step in page.steps for licence in step.image_licences or []]
        for words, count in answer.get("image_licences", {}).items():
            assert words == "not stated" or sum(words.lower() in licence for licence in licences) == count, (
                name
            )


def test_other_sites(pages):
    """Their answers come from a scraper that lists headings as steps, and that breaks steps at newlines."""
    for name, answer, page in pages:
        if name.startswith("other/"):
            texts = ["".join(step.text.split()) for step in page.steps]
            lines = ["".join(line.split()) for line in answer["upstream_steps"]]
            assert all(text in "".join(lines) for text in texts), name
            assert all(line in "".join(texts) for line in lines if len(line) > 60), name
            if answer["jsonld_images_per_step"]:
                assert [len(step.images) for step in page.steps] == answer["jsonld_images_per_step"], name
