"""Batch files of requests and of replies, as OpenAI and vLLM define them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from stepgraph.core.console import say
from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import write_text
from stepgraph.core.procedure import Procedure
from stepgraph.core.validation import validate
from stepgraph.labels.standoff import StepLabel
from stepgraph.labels.tools.language_model.answer import labels_in
from stepgraph.labels.tools.language_model.request import Labeller, request_body, size_of
from stepgraph.storage.jsonl import read_objects


class _Response(BaseModel):
    status_code: int = 200
    body: Any = None


class _Reply(BaseModel):
    custom_id: str
    response: _Response | None = None
    error: Any = None
    body: Any = None  # Only a request has one.


def write_batch(procedures: Sequence[Procedure], labeller: Labeller, path: Path) -> None:
    bodies = {procedure.id: request_body(procedure, labeller) for procedure in procedures}
    requests = (
        {"custom_id": id_, "method": "POST", "url": "/v1/chat/completions", "body": body}
        for id_, body in bodies.items()
    )
    write_text(path, "".join(json.dumps(request) + "\n" for request in requests))
    say(f"{path}: {size_of(bodies.values())}")


def read_batch(procedures: Sequence[Procedure], path: Path, report: OnError) -> dict[str, list[StepLabel]]:
    """Return the labels by document id.

    The replies may be in any order. A document's last answer counts, so a second try can be appended.
    """
    by_id = {procedure.id: procedure for procedure in procedures}
    replies: dict[str, _Reply] = {}
    for where, value in read_objects(path, report):
        try:
            reply = validate(_Reply, value, where)
        except StepgraphError as error:
            report(error)
            continue
        if reply.body is not None:
            raise StepgraphError(f"{path}: holds the requests; --read-batch takes the replies")
        if reply.custom_id not in by_id:
            report(StepgraphError(f"{where}: the input has no document {reply.custom_id!r:.100}"))
        elif reply.custom_id not in replies or _has_succeeded(reply):
            replies[reply.custom_id] = reply
    labels = {}
    for id_, reply in replies.items():
        try:
            labels[id_] = labels_in(_completion(reply), by_id[id_], report)
        except StepgraphError as error:
            report(error)
    if missing := [id_ for id_ in by_id if id_ not in replies]:
        others = f" and {len(missing) - 3:,} more" if len(missing) > 3 else ""
        report(StepgraphError(f"{path}: has no reply for {', '.join(missing[:3])}{others}"))
    return labels


def _has_succeeded(reply: _Reply) -> bool:
    return not reply.error and reply.response is not None and reply.response.status_code == 200


def _completion(reply: _Reply) -> Any:
    body = reply.response and reply.response.body
    if not _has_succeeded(reply):
        raise StepgraphError(f"{reply.custom_id}: the request failed: {json.dumps(reply.error or body):.300}")
    return body
