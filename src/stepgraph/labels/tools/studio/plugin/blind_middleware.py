"""Middleware that hides other labellers' answers, so that a second opinion is independent of the first.

Label Studio's queue hides other people's annotations, but its table of tasks opens on them, and the free
edition has no setting for that. This runs in Label Studio's Python, so it imports nothing of ours.
"""

import re
from collections.abc import Callable
from typing import Any


class HideOtherAnswers:
    """Middleware that shows labellers only their own annotation until a task has all that it needs."""

    def __init__(self, get_response: Callable[[Any], Any]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> Any:
        return self.get_response(request)

    def process_template_response(self, request: Any, response: Any) -> Any:
        data = getattr(response, "data", None)
        if isinstance(data, dict) and re.fullmatch(r"/api/tasks(/\d+)?/?", request.path):
            for task in data.get("tasks", [data]):
                hide_other_answers(task, request.user.id)
        return response


def hide_other_answers(task: dict[str, Any], user: int) -> None:
    if task.get("overlap", 1) < 2 or task.get("is_labeled"):
        return
    if "annotations" in task:
        task["annotations"] = [
            annotation for annotation in task["annotations"] if _author(annotation) == user
        ]
    if "annotations_results" in task:  # This is a column of the table of tasks.
        task["annotations_results"] = ""


def _author(annotation: dict[str, Any]) -> object:
    author = annotation.get("completed_by")
    return author.get("id") if isinstance(author, dict) else author
