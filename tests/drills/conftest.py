"""Drills: real faults and real servers, which take too long for every commit. `make drills` runs them."""

import shutil
from contextlib import ExitStack
from typing import NamedTuple

import pytest
from loopback import Server
from projects import commit, environment, git
from refreshes import BRANCH, WORKTREE, blog, by_name, pulled, refresh, web_project


class Weeks(NamedTuple):
    project: object  # after a good first refresh, and a commit that makes every stage run again
    good: str  # that refresh's commit
    first: dict  # its results
    calm: dict  # the results of a second refresh in which nothing goes wrong

    def copy(self, folder):
        shutil.copytree(self.project.parent, folder, symlinks=True, dirs_exist_ok=True)
        return folder / self.project.name


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The last bits of trained weights depend on the number of threads, and each worker here has one core."""
    with environment(OMP_NUM_THREADS=1):
        yield


@pytest.fixture
def weeks(two_refreshes, server):
    return two_refreshes


@pytest.fixture(scope="session")
def two_refreshes(tmp_path_factory, prefect_address):
    with Server() as site, ExitStack() as while_refreshing:
        while_refreshing.enter_context(environment(PREFECT_API_URL=prefect_address))
        project = web_project(tmp_path_factory.mktemp("first"), site)
        assert refresh(project, "2027-01-03").returncode == 0
        blog(site, project.parent, pages=5, lastmod="2027-01-08")
        with (project / "stages/_run.py").open("a") as file:
            file.write("# An edit.\n")
        commit(project)
        first = pulled(project, tmp_path_factory.mktemp("clone"))
        weeks = Weeks(project, git(project, "rev-parse", BRANCH), first, {})
        calm = weeks.copy(tmp_path_factory.mktemp("calm"))
        assert refresh(calm, "2027-01-10").returncode == 0
        while_refreshing.close()  # The site stays up for the drills, and the variable must not.
        yield weeks._replace(calm=by_name(calm / WORKTREE))
