"""Prefect flows: the fan-out and retries inside a stage. Only dvc.yaml orders the stages."""

import os

# Prefect reads these when it is imported, and a temporary server inherits them.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
# A failure reaches the user once, from the stage. Prefect's own log still goes to its server.
os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
