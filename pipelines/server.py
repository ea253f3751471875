"""The Prefect server that flows report to."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from prefect import get_client, settings
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

from pipelines import tethered
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import cache_folder, replacing

STARTUP_SECONDS = 180  # Prefect's own 20 are too few on a busy machine.
SHUTDOWN_SECONDS = 5


def answering_server() -> str | None:
    """Return the address in Prefect's settings, if a server answers there."""
    if address := settings.PREFECT_API_URL.value():
        with get_client(sync_client=True) as client:
            if client.api_healthcheck() is None:
                return str(address)
    return None


def _is_sound(database: Path) -> bool:
    address = f"{database.resolve().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        has_tables = connection.execute("SELECT * FROM alembic_version").fetchall()
        return bool(has_tables) and connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return False


@contextmanager
def prefect_server() -> Iterator[str]:
    """Yield the address of the user's server if it answers, or else of a temporary one on loopback."""
    if address := answering_server():
        yield address
        return
    if address := settings.PREFECT_API_URL.value():
        say(f"warning: the Prefect server at {address} does not answer")
    say("starting a temporary Prefect server")
    # It gets a private database, because stages that run side by side would lock a shared one.
    with tempfile.TemporaryDirectory() as home, socket.socket() as port:
        # Uvicorn takes a socket that it is given for a Unix one, and would leave each reply waiting 40 ms.
        port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{port.getsockname()[1]}/api"
        # Making the database's tables takes half of the start-up, so the cache keeps an empty copy.
        database, empty = Path(home, "prefect.db"), cache_folder() / "prefect" / f"empty-{version('prefect')}"
        if is_migrated := _is_sound(empty):
            shutil.copyfile(empty, database)
        private: dict[Any, Any] = {
            settings.PREFECT_SERVER_DATABASE_MIGRATE_ON_START: not is_migrated,
            settings.PREFECT_HOME: home,
            settings.PREFECT_SERVER_DATABASE_CONNECTION_URL: f"sqlite+aiosqlite:///{database}",
            settings.PREFECT_MEMO_STORE_PATH: f"{home}/memo.toml",
            settings.PREFECT_API_BLOCKS_REGISTER_ON_START: False,
            settings.PREFECT_UI_ENABLED: False,
        }
        with settings.temporary_settings(private) as chosen:
            # These are what Prefect gives its own temporary server, which would outlive a killed flow.
            variables = chosen.to_environment_variables(exclude_unset=True)
            variables |= {"PREFECT__SERVER_EPHEMERAL": "1", "PREFECT__SERVER_FINAL": "1"}
        command = ["uvicorn", "--factory", "prefect.server.api.server:create_app", "--fd", str(port.fileno())]
        command += ["--log-level", "error", "--lifespan", "on"]
        with _running(command, address, home, env=os.environ | variables, pass_fds=[port.fileno()]):
            port.close()
            if not is_migrated:
                with replacing(empty) as scratch, closing(sqlite3.connect(database)) as connection:
                    connection.execute("VACUUM INTO ?", [str(scratch)])
            try:
                yield address
            finally:
                # Left to the end of the process, these would call a server that has gone, with tracebacks.
                APILogWorker.drain_all()
                EventsWorker.drain_all()


@contextmanager
def lasting_server(port: int) -> Iterator[str]:
    """Yield the user's server if it answers, or else one on loopback that keeps runs in Prefect's home."""
    if address := answering_server():
        yield address
        return
    with socket.socket() as probe:
        if not probe.connect_ex(("127.0.0.1", port)):
            raise StepgraphError(
                f"port {port}: in use; if that is a Prefect server, set PREFECT_API_URL to it"
            )
    os.environ["PREFECT_API_URL"] = address = f"http://127.0.0.1:{port}/api"
    with _running(["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)], address):
        yield address


@contextmanager
def _running(command: list[str], address: str, scratch: str = "", **options: Any) -> Iterator[None]:
    """Run a server's module, and report to it. If this process is killed, it deletes `scratch` and ends."""
    command = [sys.executable, "-P", tethered.__file__, scratch, *command]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, **options) as server,
        settings.temporary_settings({settings.PREFECT_API_URL: address}),
    ):
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not answering_server():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise StepgraphError(f"{address}: the Prefect server did not start")
                time.sleep(0.2)
            yield
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(SHUTDOWN_SECONDS)
