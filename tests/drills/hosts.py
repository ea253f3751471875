"""Hosts that share only the file system and a network, made of network namespaces.

The network has no route to anywhere else, and this machine's own network stays as it is.
"""

import ctypes
import os
import secrets
import shutil
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

CLONE_NEWNET = 0x40000000
# The mounts and the name last only for the command, since it has namespaces of its own for both.
ENTER = """
hostname "$1" && mount --bind "$2/hosts" /etc/hosts && mount --bind "$2/$1" /var/tmp && shift 2 &&
TMPDIR=/var/tmp exec "$@"
"""


@dataclass
class Host:
    name: str
    address: str
    namespace: str
    switch: str  # the namespace that holds the bridge
    folder: Path

    @property
    def disk(self):
        """The host's own disk. It sees this folder as /var/tmp, which is its TMPDIR."""
        return self.folder / self.name

    def command(self, *command):
        """Return a command that runs this one on the host, in the same process."""
        enter = ["unshare", "--uts", "sh", "-c", ENTER, "sh", self.name, self.folder]
        return list(map(str, ["ip", "netns", "exec", self.namespace, *enter, *command]))

    def pids(self):
        return list(map(int, _ip("netns", "pids", self.namespace).split()))

    def kill(self):
        """End every process on the host, as a power cut would."""
        while pids := self.pids():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def listening(self):
        """Return the address and port of each TCP socket that listens on the host."""
        lines = _ip("netns", "exec", self.namespace, "ss", "-Hltn").splitlines()
        ends = (line.split()[3].rpartition(":") for line in lines)
        return {(address.strip("[]"), int(port)) for address, _, port in ends}

    @contextmanager
    def cut_off(self):
        """Lose every packet to and from the host. Its link stays up, so nothing tells its programs."""
        _ip("-n", self.switch, "link", "set", "dev", f"to-{self.name}", "nomaster")
        try:
            yield
        finally:
            _ip("-n", self.switch, "link", "set", "dev", f"to-{self.name}", "master", "switch")

    def socket(self):
        """Return a TCP socket that is on the host, whichever thread uses it."""

        def make():
            with Path("/run/netns", self.namespace).open() as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), f"cannot enter {self.namespace}")
            return socket.socket()

        with ThreadPoolExecutor(1) as thread:  # Only this thread enters the namespace, and it ends here.
            return thread.submit(make).result()

    @contextmanager
    def reaching(self, *urls):
        """Let the host reach these servers on the test's loopback, at the same URLs."""
        with ExitStack() as stack:
            for url in urls:
                address = ("127.0.0.1", int(url.split("/")[2].rpartition(":")[2]))
                listener = stack.enter_context(self.socket())
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                listener.bind(address)
                listener.listen()
                stack.callback(listener.shutdown, socket.SHUT_RDWR)  # Closing it would not end `accept`.
                _in_background(_accept, listener, address)
            yield


@contextmanager
def hosts(folder, names=("driver", "worker1", "worker2")):
    """Yield a host for each name, which the others know it by. Afterwards, end all that runs on them."""
    if os.geteuid() or not all(map(shutil.which, ["ip", "ss", "unshare"])):
        pytest.skip("needs root, iproute2 and unshare, to make network namespaces")
    folder, switch = Path(folder).resolve(), f"stepgraph-{secrets.token_hex(4)}"
    made = [Host(name, f"10.77.0.{n}", f"{switch}-{name}", switch, folder) for n, name in enumerate(names, 1)]
    folder.mkdir(parents=True, exist_ok=True)
    known = ["127.0.0.1 localhost", *(f"{host.address} {host.name}" for host in made)]
    (folder / "hosts").write_text("\n".join(known) + "\n")
    with ExitStack() as stack:
        try:
            _ip("netns", "add", switch)
        except OSError as error:
            with suppress(OSError):  # In a user namespace, `ip` fails after it has taken the name.
                _ip("netns", "delete", switch)
            pytest.skip(f"needs the real root, to make network namespaces: {error}")
        stack.callback(_ip, "netns", "delete", switch)
        _ip("-n", switch, "link", "add", "name", "switch", "up", "type", "bridge")
        for host in made:
            host.disk.mkdir(exist_ok=True)
            _ip("netns", "add", host.namespace)
            stack.callback(_ip, "netns", "delete", host.namespace)
            stack.callback(host.kill)
            port = ["name", f"to-{host.name}", "master", "switch", "up"]
            peer = ["peer", "name", "eth0", "netns", host.namespace]
            _ip("-n", switch, "link", "add", *port, "type", "veth", *peer)
            _ip("-n", host.namespace, "address", "add", f"{host.address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                _ip("-n", host.namespace, "link", "set", "dev", link, "up")
        yield made


def _ip(*arguments):
    result = subprocess.run(["ip", *arguments], capture_output=True, text=True)
    if result.returncode:
        raise OSError(f"ip {' '.join(arguments)}: {result.stderr.strip()}")
    return result.stdout


def _in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _accept(listener, address):
    with suppress(OSError):
        while True:
            _in_background(_relay, listener.accept()[0], address)


def _relay(near, address):
    with near, suppress(OSError), socket.create_connection(address) as far:
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = _in_background(_copy, far, near)
        _copy(near, far)
        replies.join()


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
