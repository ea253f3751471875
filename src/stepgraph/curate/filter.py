"""The papers' rules for which crawled pages to keep (MM-ReS section 3.2, SeqGMPER section 4.1)."""

from collections.abc import Iterable
from typing import NamedTuple

import py3langid

from stepgraph.curate.settings import FilterSettings
from stepgraph.curate.split import split_long_steps, split_methods
from stepgraph.procedure import MAX_STEPS, Procedure


class Drop(NamedTuple):
    id: str
    site: str
    reason: str


def drop_reason(procedure: Procedure, settings: FilterSettings, keep_text_only: bool) -> str | None:
    steps = procedure.steps
    if not all(step.text.strip() for step in steps):
        return "step_without_text"
    if py3langid.classify(" ".join(step.text for step in steps))[0] != settings.language:
        return "other_language"
    if procedure.site == "instructables" and len(steps) < settings.min_steps:
        return "too_few_steps"
    if keep_text_only and not procedure.media:
        return None
    if procedure.site == "allrecipes":
        return None if procedure.videos else "no_video"
    return None if all(step.images or step.videos for step in steps) else "step_without_image"


def filter_procedures(
    pages: Iterable[Procedure], settings: FilterSettings, keep_text_only: bool
) -> tuple[list[Procedure], list[Drop]]:
    kept, drops = [], []
    for procedure in (method for page in pages for method in split_methods(page)):
        reason = drop_reason(procedure, settings, keep_text_only)
        if not reason:
            procedure = split_long_steps(procedure, settings.max_sentences)
            reason = "too_many_steps" if len(procedure.steps) > MAX_STEPS else None
        if reason:
            drops.append(Drop(procedure.id, str(procedure.site), reason))
        else:
            kept.append(procedure.model_copy(update={"language": settings.language}))

    recipes = sorted((p for p in kept if p.site == "allrecipes"), key=lambda p: (-len(p.steps), p.id))
    outranked = {recipe.id for recipe in recipes[settings.max_recipes :]}
    drops += [Drop(id_, "allrecipes", "outranked") for id_ in outranked]
    return [procedure for procedure in kept if procedure.id not in outranked], sorted(drops)
