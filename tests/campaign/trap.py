"""Sets the trap of data/trap.c, which all the processes of a run share through a file."""

import mmap
import struct
import subprocess

from conftest import ROOT, SANITIZED

ALLOCATION, WRITE, DEATH = 1, 2, 3


def build(folder):
    library = folder / "trap.so"
    source = ROOT / "tests/data/trap.c"
    options = ["-O2", "-shared", "-fPIC", *["-DSANITIZED"] * SANITIZED]
    subprocess.run(["cc", *options, source, "-o", library], check=True)
    return library


class Trap:
    def __init__(self, qfleet, library):
        self.token = qfleet.folder / "token"
        path = qfleet.write("trap", struct.pack("4i256s256s", 0, 0, 0, 0, b"", bytes(self.token)))
        with path.open("r+b") as file:
            self.shared = mmap.mmap(file.fileno(), 0)
        options = qfleet.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
        self.env = {"LD_PRELOAD": str(library), "TRAP": str(path), "ASAN_OPTIONS": options}

    def set(self, pid, kind, calls, part=""):
        """It fires at that many calls from now, on files whose paths have that part."""
        self.token.touch()
        struct.pack_into("256s", self.shared, 16, part.encode())
        struct.pack_into("i", self.shared, 8, calls)
        self.shared[:8] = struct.pack("2i", pid, kind)

    def has_fired(self):
        return not self.token.exists()

    def clear(self):
        """Returns whether it had fired."""
        self.shared[:8] = bytes(8)
        try:
            self.token.unlink()
        except FileNotFoundError:
            return True
        return False

    def full_disks(self):
        """How many writes have met one."""
        return struct.unpack_from("i", self.shared, 12)[0]
