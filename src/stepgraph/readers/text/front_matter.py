"""The metadata at the top of a note, in YAML or TOML, as a procedure's fields."""

import json
import re
import tomllib
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent

from stepgraph.core.procedure import SPLITS, Procedure
from stepgraph.storage.media import is_url

MAX_CHARACTERS = 20_000
_FENCED = re.compile(r"\s*+(---|\+\+\+)[ \t]*\n(.*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_PAIR = re.compile(r"^([\w][\w -]{0,40}):(?: +(.*))?$", re.MULTILINE)
_TEXTS = {"title": "title", "licence": "licence", "license": "licence", "language": "language"}
_TEXTS |= {"lang": "language", "corpus": "corpus"}
_LISTS = {"tags": "topics", "topics": "topics", "categories": "topics", "ingredients": "ingredients"}
_LISTS |= {"tools": "things_needed", "equipment": "things_needed"}
_LISTS |= dict.fromkeys(("directions", "instructions", "method", "steps"), "steps")


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the metadata, and the text with blank lines in its place."""
    fenced = _FENCED.match(text[:MAX_CHARACTERS])
    metadata = fenced and _parsed(fenced[2] or "", is_toml=fenced[1] == "+++")
    if not fenced or metadata is None:
        return {}, text
    return metadata, "\n" * fenced[0].count("\n") + text[fenced.end() :]


def _parsed(source: str, is_toml: bool) -> dict[str, Any] | None:
    """Return the mapping, or None if the source is only text between two rules."""
    try:
        data = tomllib.loads(source) if is_toml else _yaml(source)
        # The round trip turns dates and keys into text.
        return json.loads(json.dumps(data, default=str, allow_nan=False)) if isinstance(data, dict) else None
    except (YAMLError, ValueError, TypeError, RecursionError):
        # People write "title: Soup: the best", which is not YAML but is plain enough.
        lines = [line for line in source.splitlines() if line.strip()]
        pairs = [_PAIR.fullmatch(line.rstrip()) for line in lines]
        if not (pairs and pairs[0]):
            return None
        values, key = dict[str, str](), ""
        for line, pair in zip(lines, pairs, strict=True):
            key = pair[1] if pair else key
            values[key] = f"{values.get(key, '')} {(pair[2] or '') if pair else line.strip()}".strip("\"' ")
        return values


def _yaml(source: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    if any(isinstance(event, AliasEvent) for event in yaml.parse(source)):
        raise ValueError("aliases can make a small file a huge record")
    return yaml.load(source) if source.strip() else {}


def as_fields(metadata: dict[str, Any]) -> dict[str, Any]:
    """Give the record's names to the keys that it knows, and keep the others as the user wrote them."""
    fields: dict[str, Any] = {}
    for key, value in metadata.items():
        name = key.lower()
        if value is None or value in ("", []):
            continue
        if name in _TEXTS and isinstance(value, str | int | float):
            fields[_TEXTS[name]] = str(value)
        elif name in _LISTS and (texts := _texts(value, is_comma_separated=_LISTS[name] == "topics")):
            fields.setdefault(_LISTS[name], []).extend(texts)
        elif (name == "url" and is_url(str(value))) or (name == "split" and value in SPLITS):
            fields[name] = value
        else:
            fields[f"front_matter_{key}" if key in Procedure.model_fields else key] = value
    return fields


def _texts(value: Any, is_comma_separated: bool) -> list[str]:
    if isinstance(value, str) and is_comma_separated:
        return [text.strip() for text in value.strip("[]").split(",") if text.strip()]
    if isinstance(value, list) and all(isinstance(item, str | int | float) for item in value):
        return [" ".join(str(item).split()) for item in value]
    return []
