"""The papers' rules for which crawled pages to keep (MM-ReS section 3.2, SeqGMPER section 4.1)."""

import re
from collections.abc import Collection, Iterable
from itertools import dropwhile
from typing import NamedTuple

import py3langid

from stepgraph.core.procedure import MAX_STEPS, Procedure, Step
from stepgraph.curate.settings import FilterSettings
from stepgraph.curate.split import split_long_steps, split_methods
from stepgraph.curate.statistics import group_by

# "Gather Your Tools" heads a list of supplies. "Mix the Ingredients" does not, as "mix" is in neither set.
_SUPPLIES = {"ingredient", "supplie", "supply", "material", "tool", "part", "equipment", "component", "need"}
_SUPPLIES |= {"needed", "utensil", "requirement", "shopping", "bom"}
_AROUND_SUPPLIES = frozenset(
    """
    a all and assemble bill collect first gather gathering get getting i item list ll necessary of our ready
    required stuff the thing to together up used we what will you your
    """.split()
)
LANGUAGE_SAMPLE = 5000  # characters


class Drop(NamedTuple):
    id: str
    source: str
    reason: str


def _lists_supplies(step: Step) -> bool:
    words = {word.removesuffix("s") for word in re.findall(r"[^\W\d]+", (step.section or "").lower())} - {""}
    return bool(words & _SUPPLIES) and words <= _SUPPLIES | _AROUND_SUPPLIES


def language_of(steps: list[Step]) -> str:
    """Detect the language from the steps' text.

    A page's `lang` and an API's `locale` give the site's language, not the author's.
    """
    return str(py3langid.classify(" ".join(step.text for step in steps)[:LANGUAGE_SAMPLE].lower())[0])


def drop_reason(procedure: Procedure, settings: FilterSettings, keep_text_only: bool) -> str | None:
    steps, rules = procedure.steps, settings.rules(procedure.site)
    if any(step.text.strip() for step in steps) and language_of(steps) != settings.language:
        return "other_language"
    if len(steps) < rules.min_steps:
        return "too_few_steps"
    if not all(step.text.strip() for step in steps):
        return "step_without_text"
    if keep_text_only and not procedure.media:
        return None
    if rules.needs_video and not procedure.all_videos:
        return "no_video"
    if rules.needs_step_images and not all(step.images or step.videos for step in steps):
        return "step_without_image"
    return None


def filter_procedures(
    pages: Iterable[Procedure], settings: FilterSettings, keep_text_only: Collection[str] = ()
) -> tuple[list[Procedure], list[Drop]]:
    """Return the procedures that pass their site's rules, and the reason that each other one was dropped.

    `keep_text_only` names the corpora whose procedures may have no picture or video at all.
    """
    kept, drops = [], []
    for procedure in (method for page in pages for method in split_methods(page)):
        rules = settings.rules(procedure.site)
        if rules.skip_supplies:
            procedure = procedure.model_copy(
                update={"steps": list(dropwhile(_lists_supplies, procedure.steps))}
            )
        reason = drop_reason(procedure, settings, procedure.corpus in keep_text_only)
        if not reason and rules.max_sentences:
            procedure = split_long_steps(procedure, rules.max_sentences)
            reason = "too_many_steps" if len(procedure.steps) > MAX_STEPS else None
        if reason:
            drops.append(Drop(procedure.id, procedure.source, reason))
        else:
            kept.append(procedure.model_copy(update={"language": settings.language}))

    for source, procedures in group_by(kept, lambda p: p.source).items():
        if limit := settings.rules(procedures[0].site).max_documents:
            ranked = sorted(procedures, key=lambda p: (-len(p.steps), p.id))
            drops += [Drop(procedure.id, source, "outranked") for procedure in ranked[limit:]]
    dropped = {drop.id for drop in drops}
    return [procedure for procedure in kept if procedure.id not in dropped], sorted(drops)
