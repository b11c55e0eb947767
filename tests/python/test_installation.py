"""Which program and library the package takes, and which files an installed program does."""

import shutil
import sys
from pathlib import Path

import pytest
from conftest import BINARY, ROOT, output_of

FIND = "from qfleet.installation import *; print(program(), library(), advice(), sep='\\n')"


def prefix_make(qfleet, name, library_folder):
    program = qfleet.write(f"{name}/bin/qfleet", "")
    program.chmod(0o755)
    return [str(program), str(qfleet.write(f"{name}/{library_folder}/libqfleet.so", ""))]


@pytest.mark.parametrize("site", ["own/lib/python3/site-packages", "own"], ids=["venv", "target"])
def test_qfleet_wins_then_the_packages_own_program_then_path(qfleet, site):
    def find(named=""):
        folders = {"PYTHONPATH": f"{site}:{ROOT}/python", "PATH": str(Path(on_path[0]).parent)}
        found = qfleet.spawn([sys.executable, "-c", FIND], env=folders | {"QFLEET": named})
        return output_of(found).splitlines()

    on_path = prefix_make(qfleet, "system", "lib")
    own = prefix_make(qfleet, "own", "libexec")
    built = prefix_make(qfleet, "build", "bin")
    assert find()[:2] == on_path
    qfleet.write(f"{site}/qfleet-0.1.0.dist-info/RECORD", "../../../bin/qfleet,,\n")
    assert find()[:2] == own
    assert find(built[0])[:2] == built
    program, library, advice = find("./absent")
    assert program == library == "None" and "QFLEET is './absent'" in advice


def test_an_installed_program_takes_nothing_from_the_folder_in_which_it_was_built(qfleet):
    (qfleet.folder / "prefix/bin").mkdir(parents=True)
    program = shutil.copy(BINARY, qfleet.folder / "prefix/bin")
    check = [program, "check", "studio", "--backend=native"]
    output_of(qfleet.spawn(check))
    (qfleet.folder / "prefix/share/qfleet").mkdir(parents=True)
    assert "neither a file nor an example" in qfleet.spawn(check).communicate()[1]
