"""The Prefect server that a stage's flows report to."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import settings
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.server.api.server import SubprocessASGIServer

STARTUP_SECONDS = 180  # Prefect's own 20 are too few on a busy machine


@contextmanager
def prefect_server() -> Iterator[None]:
    """Use the server that the user has set up, or else a temporary one on loopback."""
    if settings.PREFECT_API_URL.value():
        yield
        return
    # A database of its own, because stages that run side by side would lock a shared one.
    with tempfile.TemporaryDirectory() as home:
        private: dict[Any, Any] = {
            settings.PREFECT_HOME: home,
            settings.PREFECT_SERVER_DATABASE_CONNECTION_URL: f"sqlite+aiosqlite:///{home}/prefect.db",
            settings.PREFECT_MEMO_STORE_PATH: f"{home}/memo.toml",
            settings.PREFECT_API_BLOCKS_REGISTER_ON_START: False,
        }
        server = SubprocessASGIServer()
        try:
            with settings.temporary_settings(private):
                server.start(STARTUP_SECONDS)
            with settings.temporary_settings({settings.PREFECT_API_URL: server.api_url}):
                yield
        finally:
            # Left to the end of the process, these would call a server that has gone, and print tracebacks.
            APILogWorker.drain_all()
            EventsWorker.drain_all()
            server.stop()
