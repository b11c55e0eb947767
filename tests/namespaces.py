"""Three hosts on one machine, each a network namespace, whose links can be cut."""

import subprocess
import threading

from conftest import wait_for


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


class Hosts:
    """They hang on a bridge in a fourth namespace, so the machine's own network is untouched."""

    def __init__(self, folder):
        self.folder = folder
        own = f"qfleet-test-{threading.get_native_id()}"
        self.switch, *self.names = [f"{own}-{name}" for name in "s012"]

    def make(self):
        ip(f"netns add {self.switch}")
        ip(f"-n {self.switch} link add switch up type bridge")
        for rank, name in enumerate(self.names):
            ip(f"netns add {name}")
            ip(f"-n {self.switch} link add port{rank} type veth peer name wire netns {name}")
            ip(f"-n {self.switch} link set port{rank} master switch up")
            ip(f"-n {name} address add 10.77.0.{rank + 1}/24 dev wire")
            ip(f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")
            # As Debian writes it: a host's own name is a loopback address.
            (self.folder / f"hosts{rank}").write_text(
                f"{'10.77.0.1' if rank else '127.0.1.1'} node0\n"
            )

    def add_ipv6(self, *lines):
        """`lines` are the new /etc/hosts of each."""
        for rank, name in enumerate(self.names):
            ip(f"-n {name} address add fd77::{rank + 1}/64 dev wire nodad")
            (self.folder / f"hosts{rank}").write_text(lines[rank] + "\n")

    def entrance(self, rank):
        return ["ip", "netns", "exec", self.names[rank]]

    def prefix(self, rank):
        enter = f'hostname node{rank} && mount --bind hosts{rank} /etc/hosts && exec "$@"'
        apart = ["unshare", "--uts", "--mount", "--time", f"--monotonic={rank * 1000}"]
        return [*self.entrance(rank), *apart, "sh", "-c", enter, "sh"]

    def plug(self, rank, plugged):
        ip(f"-n {self.switch} link set port{rank} {'master switch' if plugged else 'nomaster'}")

    def filter(self, rank, rule):
        rules = "flush ruleset\ntable inet t { chain c { type filter hook input priority 0; " + rule
        nft = [*self.entrance(rank), "nft", "-f", "-"]
        subprocess.run(nft, input=rules + "\n}\n}\n", text=True, check=True)

    def await_packet(self, rank):
        """Until the filter's counter has one."""
        listing = [*self.entrance(rank), "nft", "list", "ruleset"]
        wait_for(lambda: b"packets 0 " not in subprocess.check_output(listing))

    def remove(self):
        for name in [self.switch, *self.names]:
            subprocess.run(["ip", "netns", "delete", name], check=False)
