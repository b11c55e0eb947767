"""Compilers for MOCK_COMPILER in data/mock_driver.c. Each leaves `built` if it takes the text.

compilers.py strict|nvidia OPTION... <TEXT
"""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path


def strict(text, options):
    """Clang, made to refuse whatever OpenCL C 1.2 lacks, and to ignore #line as NVIDIA's does."""
    text = re.sub(r"^#(line|pragma clang diagnostic ignored) .*", "", text, flags=re.MULTILINE)
    command = ["clang", "-x", "cl", "-target", "nvptx64-nvidia-nvcl", "-D__OPENCL_VERSION__=120"]
    command += ["-fsyntax-only", "-pedantic-errors", "-Wno-extra-semi", "-Wno-newline-eof"]
    command += [option for option in options if option != "-w"]
    result = subprocess.run([*command, "-"], input=text, text=True, capture_output=True)
    return result.returncode, result.stderr.replace("<stdin>", "<kernel>"), ""


def nvidia(text, options):
    """The library behind NVIDIA's driver, whose entry point needs no GPU."""
    source, log, ptx = text.encode(), ctypes.c_char_p(), ctypes.c_char_p()
    status = ctypes.CDLL(os.environ["NVIDIA_COMPILER"]).NvCliCompileProgram(
        ctypes.byref(ctypes.c_char_p(source)),
        1,
        ctypes.byref(ctypes.c_size_t(len(source))),
        " ".join([*options, "-cl-nv-cstd=CL1.2 -nv-m64 -cl-nv-arch sm_86"]).encode(),
        ctypes.byref(log),
        ctypes.byref(ptx),
    )
    return status, (log.value or b"").decode(), (ptx.value or b"").decode()


if __name__ == "__main__":
    compiler = {"strict": strict, "nvidia": nvidia}[sys.argv[1]]
    status, log, output = compiler(sys.stdin.read(), sys.argv[2:])
    print(log)
    if not status:
        Path("built").write_text(" ".join(sys.argv[2:]) + "\n" + output)
    sys.exit(bool(status))
