"""Check a model's answer against its document, and turn it into stand-off labels."""

import re
import unicodedata
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, Json

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.graph import after_lists, closure, reduce
from stepgraph.core.procedure import Procedure
from stepgraph.core.validation import validate
from stepgraph.labels.standoff import EntityLabel, StepLabel, blank_labels

_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f])"  # or an accent on one


class StepAnswer(BaseModel):
    model_config = ConfigDict(strict=True)

    is_step: bool
    after: list[int]
    entities: list[str]


class Answer(BaseModel):
    steps: list[StepAnswer]


class _Content(BaseModel):
    answer: Json[Answer]


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def labels_in(completion: Any, procedure: Procedure, report: OnError) -> list[StepLabel]:
    """Return the labels in a chat completion.

    An answer that is not about these steps is refused. One step's edges or spans that do not fit are
    reported, and stay unlabelled.
    """
    answers = _answer(completion, procedure.id).steps
    if len(answers) != len(procedure.steps):
        cause = f"the answer has {len(answers)} steps, and the document {len(procedure.steps)}"
        raise StepgraphError(f"{procedure.id}: {cause}")
    labels = blank_labels(procedure).steps
    for j, (label, answer, after) in enumerate(zip(labels, answers, _needs(answers), strict=True)):
        where = f"{procedure.id}, steps[{j}]"
        label.is_step, label.after = answer.is_step, after
        if not all(0 <= i < j for i in answer.after):
            report(StepgraphError(f"{where}: `after` must name earlier steps, not {answer.after!s:.60}"))
        try:
            label.entities = find_quotes(answer.entities, procedure.steps[j].text)
        except LookupError as error:
            report(StepgraphError(f"{where}: the entity {error.args[0][:40]!r} does not fit the step's text"))
    return labels


def _answer(completion: Any, where: str) -> Answer:
    choice = validate(_Completion, completion, f"{where}: the reply is not a chat completion").choices[0]
    if choice.finish_reason == "length":
        raise StepgraphError(f"{where}: the answer was cut short at the model's limit of tokens")
    if choice.message.refusal or not choice.message.content:
        raise StepgraphError(f"{where}: the model gave no answer: {choice.message.refusal or ''!r:.200}")
    return validate(_Content, {"answer": choice.message.content}, where).answer


def _needs(answers: list[StepAnswer]) -> list[list[int] | None]:
    """Return each step's direct needs, linked past the lines that are not steps.

    A step's needs are None if it, or a line that it is linked past, names anything but earlier lines.
    """
    edges, unknown = set(), set()
    for j, answer in enumerate(answers):
        earlier = {i for i in answer.after if 0 <= i < j}
        edges |= {(i, j) for i in earlier}
        if earlier != set(answer.after) or any(i in unknown and not answers[i].is_step for i in earlier):
            unknown.add(j)
    kept = reduce((i, j) for i, j in closure(edges) if answers[i].is_step and answers[j].is_step)
    return [None if j in unknown else after for j, after in enumerate(after_lists(kept, len(answers)))]


def _any_form(character: str) -> str:
    forms = "'\u2019" if character in "'\u2019" else (character, unicodedata.normalize("NFD", character))
    return f"(?:{'|'.join(map(re.escape, dict.fromkeys(forms)))})"


def find_quotes(quotes: list[str], text: str) -> list[EntityLabel]:
    """Return the span of each quotation, as whole words. Raise LookupError for one that the text lacks."""
    spans, position = list[tuple[int, int]](), 0
    for quote in quotes:
        # Models straighten apostrophes, compose accents and squeeze blanks as they copy.
        words = ("".join(map(_any_form, word)) for word in unicodedata.normalize("NFC", quote).split())
        pattern = rf"(?<!{_LETTER})" + r"\s+".join(words) + rf"(?!{_LETTER})"
        # The same capitals go first, which tells the oil from the verb in "Oil it with oil".
        searches = (
            re.compile(pattern, flags).search(text, start)
            for start in (position, 0)
            for flags in (re.NOFLAG, re.IGNORECASE)
        )
        match = next(filter(None, searches), None) if quote.strip() else None
        if not match or any(match.start() < end and start < match.end() for start, end in spans):
            raise LookupError(quote)
        spans.append(match.span())
        position = match.end()
    return [EntityLabel(start=start, end=end) for start, end in sorted(spans)]
