"""Projects and tasks on the Label Studio that `stepgraph labels serve` runs."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, get_args

import requests

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.labels.tools.studio.interfaces import instructions, interface
from stepgraph.labels.tools.studio.server import read_login
from stepgraph.labels.tools.studio.sheet import Project
from stepgraph.labels.tools.studio.tasks import MODEL, PHOTOS, Json, tasks_of

SECONDS = 600
PAGE = 100  # the most projects that Label Studio lists at once


def _settings(project: Project) -> Json:
    return {
        "label_config": interface(project),
        "expert_instruction": instructions(project),
        "show_instruction": True,
        "enable_empty_annotation": False,
    }


class Studio:
    def __init__(self, home: Path, dataset: str) -> None:
        self.login, self.root, self.dataset = read_login(home), home.resolve() / "files", dataset
        self.session = requests.Session()
        self.session.trust_env = False  # the token must not go to a proxy
        self.session.headers["Authorization"] = f"Token {self.login.token}"
        self.listed = {project["title"]: project for project in self._all_projects()}
        titles = {project: self._title(project) for project in get_args(Project)}
        self.projects: dict[Project, int] = {
            project: self.listed[title]["id"] for project, title in titles.items() if title in self.listed
        }

    def _all_projects(self) -> Iterator[Json]:
        for page in count(1):
            reply = self.ask("GET", "projects", page=page, page_size=PAGE)
            yield from reply["results"]
            if not reply.get("next"):
                return

    def datasets(self) -> list[str]:
        """Return the names of the data sets that the server has projects for."""
        titles = (title.rpartition(": ") for title in self.listed)
        return sorted({name for name, _, project in titles if name and project in get_args(Project)})

    def _title(self, project: Project) -> str:
        return f"{self.dataset[:36]}: {project}"  # A title has at most 50 characters.

    def ask(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        address = f"{self.login.url}/api/{path}"
        try:
            reply = self.session.request(method, address, json=body, params=query, timeout=SECONDS)
            if not reply.ok:
                raise StepgraphError(f"{address}: {reply.status_code}: {' '.join(reply.text.split())[:300]}")
            return reply.json()
        except requests.RequestException:
            raise StepgraphError(
                f"{self.login.url}: no answer; start it with `stepgraph labels serve`"
            ) from None

    def tasks(self, project: Project) -> list[Json]:
        """Return a project's tasks, as its JSON export has them."""
        path = f"projects/{self.projects[project]}/export"
        return list(self.ask("GET", path, exportType="JSON", download_all_tasks="true"))

    def documents(self) -> set[str]:
        """Return the ids of the documents that have been loaded completely."""
        loaded = self.tasks("dependencies") if "dependencies" in self.projects else []
        return {task["data"].get("document") for task in loaded}

    def load(self, documents: Sequence[tuple[Procedure, list[str], int]]) -> Iterator[tuple[Project, int]]:
        """Load documents as tasks, and yield each project with its number of new tasks.

        Each document comes with its images to choose among and its number of labellers.
        """
        prepared = [(tasks_of(p, offered, self.root), labellers) for p, offered, labellers in documents]
        # Dependencies come last, so that a load that is cut short is done again.
        for project in sorted(
            {name for by_project, _ in prepared for name in by_project},
            key=lambda p: (p == "dependencies", p),
        ):
            id_ = self.projects.get(project) or self._create(project)
            details = self.listed[self._title(project)]
            # The project was made before projects had instructions.
            if not details.get("expert_instruction"):
                self.ask("PATCH", f"projects/{id_}/", _settings(project))
            existing = {task["data"].get("document") for task in self.tasks(project)}
            new = [
                (by_project[project], n)
                for by_project, n in prepared
                if project in by_project and by_project[project]["data"]["document"] not in existing
            ]
            if new:
                self._add(id_, new, details.get("maximum_annotations", 1))
            yield project, len(new)

    def _add(self, project: int, tasks: Sequence[tuple[Json, int]], maximum: int) -> None:
        """Import tasks, each with the number of labellers that it needs.

        A new task needs the project's `maximum` of labellers until it is given its own number.
        """
        named = [task | {"data": task["data"] | {"server": self.login.server}} for task, _ in tasks]
        reply = self.ask("POST", f"projects/{project}/import", named, return_task_ids="true")
        for task, (_, labellers) in zip(reply["task_ids"], tasks, strict=True):
            if labellers != maximum:
                self.ask("PATCH", f"tasks/{task}/", {"overlap": labellers})
        # This comes last because it applies to every task, unless some task already needs several labellers.
        if (most := max(labellers for _, labellers in tasks)) > maximum:
            self.ask("PATCH", f"projects/{project}/", {"maximum_annotations": most})

    def _create(self, project: Project) -> int:
        details = {"title": self._title(project), "model_version": MODEL, **_settings(project)}
        self.listed[self._title(project)] = created = self.ask("POST", "projects/", details)
        self.projects[project] = created["id"]
        # Label Studio serves a file only to a project that has the file's folder as a storage.
        if project in ("images", "boxes"):
            store = {"project": self.projects[project], "path": str(self.root / PHOTOS), "title": PHOTOS}
            self.ask("POST", "storages/localfiles/", store)
        return self.projects[project]
