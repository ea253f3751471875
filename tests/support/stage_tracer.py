"""Record the project's files that each stage uses. The shared run installs this as `sitecustomize`."""

import atexit
import os
import sys
from pathlib import Path

CODE = tuple(f"{Path.cwd() / name}/" for name in ("src/stepgraph", "stages", "pipelines"))
opened = set()


def note_open(event, arguments):
    # A registry reads the text of all its members, so Python files count only once they are imported.
    if event == "open" and isinstance(path := arguments[0], str | Path) and Path(path).suffix != ".py":
        opened.add(str(Path(path).absolute()))


def write_trace():
    imported = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    used = (path for path in imported | opened if path and path.startswith(CODE))
    with Path(os.environ["TRACES"], os.environ["TRACED_STAGE"]).open("a") as trace:
        trace.writelines(f"{os.path.relpath(path)}\n" for path in used if "__pycache__" not in path)


match sys.orig_argv:
    case [_, "-m", module, _, *key] if module.startswith("stages."):
        # The stage's own worker processes inherit the name.
        os.environ["TRACED_STAGE"] = "@".join([module.removeprefix("stages."), *key])
if "TRACED_STAGE" in os.environ:
    sys.addaudithook(note_open)
    atexit.register(write_trace)
