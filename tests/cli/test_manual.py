"""The tutorial works as written, and no link in the manual is broken."""

import re
from pathlib import Path

from conftest import BINARY, ROOT
from ranks import free_port


def test_the_tutorial_runs_and_says_what_happens(qfleet):
    page = (ROOT / "docs/tutorial.md").read_text().replace("8080", str(free_port()))
    path = {"PATH": f"{Path(BINARY).parent}:{qfleet.env['PATH']}"}
    said = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        command = line.split()[1]
        shell = qfleet.spawn(["sh", "-c", line.replace("realtime 10", "realtime 1")], env=path)
        output, errors = shell.communicate(timeout=600)
        assert shell.returncode == (command == "compare"), errors
        said.setdefault(command, output)
    assert output.startswith("junction: completed\n1 COLLISION")
    assert said["run"].startswith("studio: completed\nNo collisions. Least gap 0.300 m. Real time")
    assert "fleet.rms_gap_error_m is worse" in " ".join(said["compare"].split())
    assert {page.name for page in qfleet.folder.glob("*.html")} == {"change.html", "grid.html"}


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    pages = sorted(ROOT.glob("docs/*.md"))
    for page in [ROOT / "README.md", *pages]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                name,
                anchor,
            )
    assert all(f"](docs/{page.name}) |" in (ROOT / "README.md").read_text() for page in pages)
