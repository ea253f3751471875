"""The chat completion that asks for one document's labels."""

import json
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from stepgraph.core.files import read_text
from stepgraph.core.procedure import Procedure

Body = dict[str, Any]
CHARACTERS_PER_TOKEN = 4  # roughly, in English
# Local servers read <|im_end|> or [INST] inside a message as the chat's own markup.
_STARTS_CONTROL_TOKEN = re.compile(r"<|\[(?=/?[A-Z_]+\])")


class Labeller(NamedTuple):
    model: str
    temperature: float | None = None  # None leaves it to the server, since some models refuse any.


def request_body(procedure: Procedure, labeller: Labeller) -> Body:
    body = {
        "model": labeller.model,
        "messages": [
            {"role": "system", "content": _guide()},
            {"role": "user", "content": _as_data(procedure)},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "labels", "strict": True, "schema": _schema(len(procedure.steps))},
        },
    }
    return body if labeller.temperature is None else body | {"temperature": labeller.temperature}


def size_of(bodies: Collection[Body]) -> str:
    """Say how many requests and tokens these are. That is rough, as only the server has the tokenizer."""
    characters = sum(len(message["content"]) for body in bodies for message in body["messages"])
    requests = "1 request" if len(bodies) == 1 else f"{len(bodies):,} requests"
    return f"{requests}, of about {characters // CHARACTERS_PER_TOKEN:,} tokens"


@cache
def _guide() -> str:
    return read_text(Path(__file__).with_name("guide.md"))


def _as_data(procedure: Procedure) -> str:
    """Return the how-to's words as JSON. Its labels, address, files and the user's own fields stay here."""
    fields = {"title", "ingredients", "things_needed", "sections"}
    document = procedure.model_dump(include=fields, exclude_defaults=True)
    document["lines"] = [
        {"number": number, **step.model_dump(include={"section", "text"}, exclude_none=True)}
        for number, step in enumerate(procedure.steps)
    ]
    text = json.dumps(document, ensure_ascii=False)
    return _STARTS_CONTROL_TOKEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _schema(steps: int) -> Body:
    def strict(**properties: Body) -> Body:
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    step = strict(
        is_step={"type": "boolean"},
        after={"type": "array", "items": {"type": "integer"}},
        entities={"type": "array", "items": {"type": "string"}},
    )
    return strict(steps={"type": "array", "items": step, "minItems": steps, "maxItems": steps})
