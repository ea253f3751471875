"""Run a module until its parent ends: python tethered.py SCRATCH MODULE [ARGUMENT...].

The parent holds the other end of standard input. However it ends, kill -9 included, the system closes that.
"""

import os
import runpy
import shutil
import sys
import threading


def _end_with_parent(scratch: str) -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    _, scratch, *sys.argv = sys.argv
    threading.Thread(target=_end_with_parent, args=[scratch], daemon=True).start()
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
