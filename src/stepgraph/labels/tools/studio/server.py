"""Label Studio on loopback. Its environment, database and photos are all in one folder."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import digest, naming
from stepgraph.core.validation import validate
from stepgraph.storage.models import read_stamped, write_stamped

REQUIREMENT = "label-studio==1.23.2"


class Login(BaseModel):
    email: Literal["owner@example.com"] = "owner@example.com"
    password: str
    token: str
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def server(self) -> str:
        """Return a name for the server that survives moving its folder and reveals nothing of the token."""
        return digest(f"server {self.token}")[:8]


def read_login(home: Path) -> Login:
    if not (path := home / "login.json").is_file():
        raise StepgraphError(f"{home}: no Label Studio here; start one with `stepgraph labels serve`")
    return validate(Login, read_stamped(path), str(path))


def serve(home: Path, port: int) -> None:
    """Run Label Studio until it is stopped."""
    if _is_open(port):  # Label Studio would silently take another port.
        raise StepgraphError(f"port {port}: in use; choose another with --port")
    with naming(home):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "files").mkdir(exist_ok=True)
    fresh = Login(password=secrets.token_urlsafe(12), token=secrets.token_hex(20), port=port)
    login = read_login(home).model_copy(update={"port": port}) if (home / "login.json").exists() else fresh
    write_stamped(login.model_dump(), home / "login.json")
    command = [_program(home.resolve()), "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", "127.0.0.1", "--port", str(port)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(
            command, env=_environment(home.resolve(), login), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as server,
    ):
        try:
            while server.poll() is None and not _is_open(port):
                time.sleep(0.5)
            if server.poll() is None:
                say(f"Label Studio is at {login.url}. The email and password are in {home}/login.json.")
            server.wait()
        except KeyboardInterrupt:
            return
        finally:
            server.terminate()
    raise StepgraphError(f"Label Studio has stopped; see {home}/server.log")


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def _program(home: Path) -> str:
    """Return the path of the `label-studio` program, installing it if needed.

    Its pinned dependencies conflict with ours, so it has its own virtual environment.
    """
    if not (program := home / "venv/bin/label-studio").exists():
        say(f"Installing {REQUIREMENT} in {home}. It takes a few minutes, once.")
        pip = [str(home / "venv/bin/python"), "-m", "pip", "install", "--quiet", "--no-compile", REQUIREMENT]
        for command in ([sys.executable, "-m", "venv", "--clear", str(home / "venv")], pip):
            if subprocess.run(command, stdout=sys.stderr).returncode:
                raise StepgraphError(f"{home}: Label Studio could not be installed")
    return str(program)


def _environment(home: Path, login: Login) -> dict[str, str]:
    settings = {
        "BASE_DATA_DIR": str(home / "data"),
        "HOST": login.url,
        "ALLOWED_HOSTS": "127.0.0.1,localhost",
        "USERNAME": login.email,
        "PASSWORD": login.password,
        "USER_TOKEN": login.token,
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        "LOCAL_FILES_SERVING_ENABLED": "true",
        "LOCAL_FILES_DOCUMENT_ROOT": str(home / "files"),
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "DEBUG": "false",
    }
    kept = {name: os.environ[name] for name in ("PATH", "LANG", "TMPDIR", "TZ") if name in os.environ}
    # No setting stops it from fetching tips from GitHub. A proxy with no address fails before any connection.
    offline = {"https_proxy": "http://", "http_proxy": "http://", "HOME": str(home)}
    ours = {"PYTHONPATH": str(Path(__file__).with_name("plugin")), "DJANGO_SETTINGS_MODULE": "blind_settings"}
    return kept | offline | ours | {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
