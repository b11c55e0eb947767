"""Reads the pages of the manual, and follows them as a reader would."""

import json
import re
import subprocess
import sys
import textwrap
from typing import NamedTuple

from conftest import ROOT

PAGES = {page.relative_to(ROOT).as_posix(): page.read_text() for page in ROOT.glob("docs/*.md")}
PAGES["README.md"] = (ROOT / "README.md").read_text()

DONE = "-- the block is done --\n"
INTERPRETER = f"""
import json, sys
names = {{"__name__": "__main__"}}
for line in sys.stdin:
    exec(compile(json.loads(line), "the block", "exec"), names)
    print({DONE!r}, end="", flush=True)
"""


class Block(NamedTuple):
    language: str
    text: str
    file: str | None  # as which the paragraph before it says to save it

    def commands(self):
        """Those of a shell's block, each on one line and with its comment."""
        lines = re.sub(r"\\\n *", "", self.text).splitlines() if self.language == "sh" else []
        return [line for line in lines if line and not line.startswith("#")]


def blocks_of(page):
    pieces = re.split(r"^ *```(.*)\n((?s:.*?))^ *```$", PAGES[page], flags=re.MULTILINE)
    for before, language, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        saved = re.search(r"[Ss]ave (?:it|this) as `(.+?)`", before.strip().split("\n\n")[-1])
        yield Block(language, textwrap.dedent(text), saved and saved[1])


class Reader:
    """Has a folder, a new shell for each block of commands, and one Python session."""

    def __init__(self, qfleet):
        self.qfleet = qfleet
        self.python = None
        self.typed = self.seen = ""

    def type_commands(self, commands):
        """Each must succeed, even in the background."""
        lines = []
        for command, following in zip(commands, [*commands[1:], ""], strict=False):
            line = re.sub(r" +# .*", "", command) + " &" * ("# in another terminal" in following)
            lines.append(line + " started+=($!)" * line.endswith("&"))
        script = "\n".join([*lines, 'for pid in "${started[@]}"; do wait "$pid"; done'])
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
        shell = self.qfleet.spawn(["bash", "-eo", "pipefail", "-c", script], **streams)
        output = shell.communicate(timeout=900)[0]
        assert shell.returncode == 0, f"{script}\n\n{output}"
        self.typed += script
        self.seen += output

    def type_python(self, code):
        streams = {"stdin": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.python = self.python or self.qfleet.spawn(
            [sys.executable, "-c", INTERPRETER], **streams
        )
        print(json.dumps(code), file=self.python.stdin, flush=True)
        output = ""
        while not output.endswith(DONE):
            line = self.python.stdout.readline()
            assert line, f"{code}\n\n{output}"
            output += line
        self.seen += output.removesuffix(DONE)

    def finish(self):
        if self.python:
            output = self.python.communicate(timeout=60)[0]
            assert self.python.returncode == 0, output
