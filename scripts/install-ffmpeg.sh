#!/bin/sh
# Put a full ffmpeg on the path if there is none. The argument is the virtual environment.
set -eu
venv=$(cd "$1" && pwd)
has() { command -v "$1" >/dev/null 2>&1; }
found() { has ffmpeg || [ -x "$venv/bin/ffmpeg" ]; }

from_apt() {
    has apt-get && "$@" apt-get -qq update &&
        "$@" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends ffmpeg >/dev/null
}
from_conda_forge() {
    has "$1" && "$1" create --yes --quiet --prefix "$venv/ffmpeg" --override-channels --channel conda-forge ffmpeg &&
        ln -sf ../ffmpeg/bin/ffmpeg "$venv/bin/ffmpeg"
}

found && exit 0
echo "Installing ffmpeg" >&2
if [ "$(id -u)" = 0 ]; then from_apt || true; fi
for tool in micromamba mamba conda; do found || from_conda_forge "$tool" || true; done
found || { has brew && brew install ffmpeg; } || true
found || { sudo -n true 2>/dev/null && from_apt sudo -n; } || true
found && exit 0

cat >&2 <<'END'
error: ffmpeg is missing, and could not be installed from here. Install it, then run make again:
  Debian or Ubuntu   sudo apt-get install ffmpeg
  macOS              brew install ffmpeg
  without root       conda install -c conda-forge ffmpeg
END
exit 1
