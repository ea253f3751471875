"""The Prefect server that a stage's flows report to."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import get_client, settings
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.server.api.server import SubprocessASGIServer

from stepgraph.console import say

STARTUP_SECONDS = 180  # Prefect's own 20 are too few on a busy machine


@contextmanager
def prefect_server() -> Iterator[str]:
    """Use the user's server if it answers, or else a temporary one on loopback. Yields its address."""
    if address := settings.PREFECT_API_URL.value():
        with get_client(sync_client=True) as client:
            answers = client.api_healthcheck() is None
        if answers:
            yield address
            return
        say(f"warning: the Prefect server at {address} does not answer")
    say("starting a temporary Prefect server")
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
                yield server.api_url
        finally:
            # Left to the end of the process, these would call a server that has gone, and print tracebacks.
            APILogWorker.drain_all()
            EventsWorker.drain_all()
            server.stop()
