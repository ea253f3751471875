"""Prefect flows: the fan-out and retries inside a stage, and the refresh. Only dvc.yaml orders the stages."""

import atexit
import gc
import os

QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # A failure reaches the user once, from the stage. Prefect's own log still goes to its server.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}

# Prefect reads these when it is imported, and a server that we start inherits them.
for _name, _value in QUIET.items():
    os.environ.setdefault(_name, _value)

# Each stage and worker is a new process, whose imports make a million objects that live until it ends.
# Searching those for garbage, at Python's usual rate and again at exit, took a quarter of a stage's start-up.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
