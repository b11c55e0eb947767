"""A run over several ranks, each started as a person would in a terminal of their own."""

import contextlib
import itertools
import os
import socket
from pathlib import Path

import pytest
from conftest import BINARY, Fleet, wait_for

PORTS = itertools.count(20000)  # below those that the kernel hands out
CLAIMS = []


def free_port():
    """No other test gets it while this process lives, since only one can bind a name."""
    for port in PORTS:
        claim = socket.socket(socket.AF_UNIX)
        with contextlib.suppress(OSError), socket.socket() as trial:
            claim.bind(f"\0qfleet-test-port-{port}")
            trial.bind(("127.0.0.1", port))
            CLAIMS.append(claim)
            return port


def free_ports(count):
    """So many in a row."""
    ports = [free_port()]
    while len(ports) < count:
        port = free_port()
        ports = [*ports, port] if port == ports[-1] + 1 else [port]
    return ports


def tcp_sockets(pid):
    """The state and the local port of each of a process's TCP sockets."""
    own = set()
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a file that it has just closed
            own.add(os.readlink(path))
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
    rows = [line.split() for t in tables if t.exists() for line in t.read_text().splitlines()[1:]]
    return [(row[3], int(row[1][-4:], 16)) for row in rows if f"socket:[{row[9]}]" in own]


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="needs IPv6")


def make_key(qfleet, name="fleet.key"):
    if not (qfleet.folder / name).exists():
        qfleet("keygen", name)
    return name


class Ranks:
    """Ranks with temporary folders of their own count as hosts of their own, and so use TCP."""

    def __init__(self, qfleet, size, host="127.0.0.1", prefix=lambda rank: [], apart=True):
        self.qfleet, self.size, self.prefix, self.apart = qfleet, size, prefix, apart
        self.port = free_port()
        self.options = ["--cluster", f"{host}:{self.port}", "--key", make_key(qfleet)]
        self.others = []

    def words(self, rank):
        return [*self.options, f"--rank={rank}", f"--size={self.size}"]

    def start_other(self, rank, *arguments, binary=BINARY, env=None):
        """Its scenario does not exist, for it needs none."""
        folder = self.qfleet.tmp / (f"rank{rank}" if self.apart else "")
        folder.mkdir(exist_ok=True)
        command = [*self.prefix(rank), binary, "run", "no/such.yaml", *self.words(rank), *arguments]
        self.others.append(self.qfleet.spawn(command, env={"TMPDIR": str(folder)} | (env or {})))
        return self.others[-1]

    def start_first(self, *arguments):
        self.first = Fleet(self.qfleet, [*arguments, *self.words(0)], prefix=self.prefix(0))
        return self.first

    def start(self, *arguments):
        for rank in range(1, self.size):
            self.start_other(rank)
        self.start_first(*arguments)
        return self

    def pid(self, role, rank):
        def seen():
            rows = self.first.wait_for_tick()["processes"]
            return next(row["pid"] for row in rows if (row["role"], row["rank"]) == (role, rank))

        return wait_for(seen)

    def finish(self, status=0, others=None):
        """Returns the report. What the other ranks said is kept in `errors`."""
        report = self.first.finish(status)
        self.errors = [process.communicate(timeout=120)[1] for process in self.others]
        statuses = [process.returncode for process in self.others]
        assert statuses == (others or [status] * len(statuses)), self.errors
        return report
