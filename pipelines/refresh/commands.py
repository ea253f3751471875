"""Running a refresh's commands in its worktree."""

import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from prefect import get_run_logger, settings

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError


@dataclass
class Commands:
    project: Path
    folder: Path
    lock: int  # The commands hold it too, so one that outlives a killed refresh keeps the next one out.

    def dvc(self, *arguments: str, watch: Callable[[str], None] | None = None) -> None:
        self.python("-m", "dvc", "--wait-for-lock", *arguments, watch=watch)

    def python(self, *arguments: str, watch: Callable[[str], None] | None = None) -> None:
        """Run Python, and log and `watch` its lines. If it fails, raise the first error that it printed."""
        log, errors, last = get_run_logger(), list[str](), deque[str](maxlen=1)
        with (
            subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                pass_fds=[self.lock],
            ) as process,
            ThreadPoolExecutor(1) as background,
        ):
            background.submit(_end_orphans, process)
            try:
                for line in filter(None, map(str.rstrip, process.stdout or ())):
                    say(line)
                    log.info("%s", line)
                    if watch:
                        watch(line)
                    errors += re.findall(r"(?i)^error: (.+)", line)
                    last.append(line)
                process.wait()
            finally:
                process.kill()
        if process.returncode:
            cause = f"killed by signal {-process.returncode}" if process.returncode < 0 else "".join(last)
            raise StepgraphError(errors[0] if errors else cause)

    def _environment(self) -> dict[str, str]:
        # Prefect's private variables would make a stage's own flow take itself for this run.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT__")}
        return inherited | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
            "PYTHONPATH": str(self.folder / "src"),
            "PWD": str(self.folder),
            "PREFECT_API_URL": settings.PREFECT_API_URL.value() or "",
            "STEPGRAPH_CHECKOUT": str(self.project),
        }


def _end_orphans(process: subprocess.Popen[str]) -> None:
    """Kill what the process leaves running, since a stage outlives DVC and would disturb the retry."""
    started: set[psutil.Process] = set()
    while process.poll() is None:
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            started = {child for child in started if child.is_running()}
            started.update(psutil.Process(process.pid).children(recursive=True))
            process.wait(0.5)
    for orphan in started:
        with suppress(psutil.Error):
            orphan.kill()
