"""What pip installs. This needs PyPI, or a mirror of it.

The forms that compile qfleet anew are left to `scripts/check-platforms git`.
"""

import shutil
import sys
from pathlib import Path

import pytest
from conftest import BINARY, ROOT, SANITIZED, only_with_all, output_of

pytestmark = pytest.mark.skipif(SANITIZED, reason="no package is made of this build")

PYTHON = "venv [é]/bin/python"
STUDIO = "import qfleet; print(qfleet.run('studio', fast=True, arguments=['--backend=native']))"


@pytest.fixture
def call(qfleet):
    """Runs a command, beside an empty virtual environment and with no qfleet to be found."""

    def call(*command, **variables):
        return output_of(qfleet.spawn(command, env=variables))

    del qfleet.env["QFLEET"], qfleet.env["PYTHONPATH"]
    qfleet.env["PATH"] = "/usr/bin:/bin"
    call(sys.executable, "-m", "venv", "--without-pip", Path(PYTHON).parents[1])
    return call


def install(call, *arguments, **variables):
    pip = [sys.executable, "-m", "pip", "--python", PYTHON]
    call(*pip, "install", "--no-compile", *arguments, **variables)


def test_the_wheel_works_on_its_own_libraries_and_finds_the_systems_driver(qfleet, call):
    call(ROOT / "packaging/make-wheel", Path(BINARY).parent, ".")
    (wheel,) = qfleet.folder.glob("qfleet-*-py3-none-manylinux*.whl")
    install(call, f"{wheel}[profile]")
    call(PYTHON, ROOT / "tests/installed.py", "--bundled", "--backend=opencl")


@only_with_all
@pytest.mark.parametrize("form", ["folder", "editable", "git"])
def test_without_the_build_packages_the_package_installs_alone_and_says_so(qfleet, call, form):
    for name in call("git", "-C", ROOT, "ls-files").splitlines():
        (copy := qfleet.folder / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy, follow_symlinks=False)
    git = ["git", "-C", "checkout", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in [["init"], ["add", "."], ["commit", "-m", "All"]]:
        call(*git, *step)
    sources = {
        "folder": "./checkout/python",
        "editable": "--editable=./checkout/python",
        "git": f"git+file://{qfleet.folder}/checkout#subdirectory=python",
    }
    install(call, sources[form], PKG_CONFIG_LIBDIR="/nonexistent")
    (qfleet.folder / "bin").mkdir()
    path = {"PATH": str(qfleet.folder / "bin")}
    errors = qfleet.spawn([PYTHON, "-c", STUDIO], env=path).communicate()[1]
    assert "pip installed only the Python package" in errors and "libuv" in errors
    (qfleet.folder / "bin/qfleet").symlink_to(BINARY)
    assert qfleet.fingerprint() in call(PYTHON, "-c", STUDIO, **path)
