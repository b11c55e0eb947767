"""Without the key, a peer can neither join, read nor disturb a run."""

import contextlib
import json
import random
import re
import select
import socket
import struct
import subprocess
import threading

import pytest
import zmq
from conftest import wait_for
from ranks import Ranks, make_key
from zmq.utils.monitor import recv_monitor_message


def test_keygen_writes_a_new_private_key_and_replaces_none(qfleet):
    paths = [qfleet.folder / make_key(qfleet, name) for name in ("a.key", "b.key")]
    before = [path.read_text() for path in paths]
    assert before[0] != before[1] and paths[0].stat().st_mode & 0o777 == 0o600
    assert "never replaced" in qfleet("keygen", "a.key", status=65).stderr
    assert paths[0].read_text() == before[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda path: path.chmod(0o640), "chmod 600 fleet.key"),
        (lambda path: path.unlink(), "qfleet keygen FILE"),
        (lambda path: path.write_text(path.read_text()[:40]), "damaged"),
        (lambda path: path.write_text(json.dumps({"format": 1, "secret": "~" * 40})), "damaged"),
    ],
)
def test_a_bad_key_file_is_refused(qfleet, change, message):
    ranks = Ranks(qfleet, 2)
    change(qfleet.folder / "fleet.key")
    assert message in qfleet("run", "studio", *ranks.words(0), status=65).stderr


def handshake(port, kind, server_key=None, keypair=None):
    """Whether a ZeroMQ client gets through."""
    with zmq.Context() as context, context.socket(kind) as client:
        client.linger = 0
        if server_key:
            client.curve_serverkey = server_key
            client.curve_publickey, client.curve_secretkey = keypair or zmq.curve_keypair()
        ends = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        with client.get_monitor_socket(ends) as events:
            client.connect(f"tcp://127.0.0.1:{port}")
            succeeded = recv_monitor_message(events)["event"] == zmq.EVENT_HANDSHAKE_SUCCEEDED
            client.disable_monitor()
            return succeeded


def is_listening(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


def test_only_the_key_admits_a_rank(qfleet):
    ranks = Ranks(qfleet, 2)
    ranks.start_first("studio", "--fast", "--backend=native")
    wait_for(lambda: is_listening(ranks.port))
    secret = json.loads((qfleet.folder / "fleet.key").read_text())["secret"].encode()
    public = zmq.curve_public(secret)
    assert handshake(ranks.port, zmq.DEALER, public, (public, secret))
    assert not handshake(ranks.port, zmq.DEALER, public)  # only the ZAP check stops this one
    assert not handshake(ranks.port, zmq.DEALER)
    stranger = ["run", "studio", *ranks.words(1), "--key", make_key(qfleet, "other.key")]
    assert "does not accept this key" in qfleet(*stranger, status=69).stderr
    ranks.start_other(1)
    assert ranks.finish()["run"]["fingerprint"] == qfleet.fingerprint()


def listening_ports(qfleet):
    """Of the processes that this test started."""
    table = subprocess.check_output(["ss", "-Hltnp"], text=True)
    rows = re.findall(r"(\S+):(\d+) .*pid=(\d+)", table)
    ours = [(host, int(port)) for host, port, pid in rows if int(pid) in qfleet.survivors()]
    assert {host for host, _ in ours} == {"127.0.0.1"}
    return [port for _, port in ours]


def test_strangers_at_every_port_change_nothing(qfleet):
    ranks = Ranks(qfleet, 2).start("studio", "--duration=0", "--backend=native")
    ticks = ranks.first.wait_for_tick()["run"]["ticks"]
    ports = listening_ports(qfleet)
    assert len(ports) == 2 + 5 and ranks.port not in ports
    greeting = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"CURVE".ljust(52, b"\0")
    noise = random.Random(1).randbytes(5000)
    for port in ports:
        assert not handshake(port, zmq.PUSH)
        assert not handshake(port, zmq.PUSH, zmq.curve_keypair()[0])
        for words in (noise, greeting + noise, greeting + b"\x06" + struct.pack(">Q", 1 << 60)):
            with socket.create_connection(("127.0.0.1", port)) as stranger:
                stranger.sendall(words)
    ranks.first.wait_for_tick(ticks + 20)
    ranks.first.process.terminate()
    run = ranks.finish(143)["run"]
    assert run["fingerprint"] == qfleet.fingerprint({"duration": run["ticks"] / 20})


def test_a_listener_between_the_ranks_reads_nothing(qfleet):
    ranks = Ranks(qfleet, 2)
    heard = bytearray()

    def relay(server):
        near, _ = server.accept()
        far = socket.create_connection(("127.0.0.1", ranks.port))
        with near, far, contextlib.suppress(ConnectionError):
            while True:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                heard.extend(data)
                (far if source is near else near).sendall(data)

    ranks.start_first("studio", "--fast", "--backend=native")
    wait_for(lambda: is_listening(ranks.port))
    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=relay, args=[server], daemon=True)
        thread.start()
        ranks.start_other(1, f"--cluster=127.0.0.1:{server.getsockname()[1]}")
        ranks.finish()
    assert b"CURVE" in heard and len(heard) > 1000
    assert not re.search(b"secret|processor|folder", heard)
