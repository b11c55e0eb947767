"""Files as people save them give the run of their clean form, or a message that names the cause."""

import math
import os
import subprocess

import pytest
from conftest import ROOT, lean

POINTS = [(4 * math.sin(i / 11), 1.6 * math.sin(i / 5.5)) for i in range(69)]
# For each kind of table: its key, the key for its columns, their names and units, and its rows.
TABLES = {
    "route": ("route.file", "route.columns", ("x", "y", "m", "m"), POINTS),
    "profile": (
        "leader.profile",
        "leader.profile_columns",
        ("time", "speed", "s", "m/s"),
        [(0, 0.25), (1.5, 0.5), (2.25, 0.1)],
    ),
}

# A header, a row, and what is then done to the text. `a` and `b` are the columns, `A` and `B` their
# names in capitals, and `u` and `v` their units.
CLEAN = ("{a},{b}\n", "{a},{b}\n")
TABLE_FORMS = {
    "CRLF": (*CLEAN, lambda text: text.replace("\n", "\r\n")),
    "CR": (*CLEAN, lambda text: text.replace("\n", "\r")),
    "byte-order mark": (*CLEAN, lambda text: "\ufeff" + text),
    "no last newline": (*CLEAN, str.rstrip),
    "blank lines": ("\n{a},{b}\n,\n", "{a},{b}\n\n"),
    "comments": ("# lab\n{a},{b},z\n# {a} and {b} as logged\n", "{a},{b},7\n# lap\n"),
    "title": ("Run 2, lap 1\n\n{a},{b}\n", "{a},{b}\n"),
    "no header": ("", "{a},{b}\n"),
    "comment and no header": ("# Run, measured in the lab\n", "{a},{b}\n"),
    "capitals": ("{A},{B}\n", "{a},{b}\n"),
    "swapped": ("{b},{a}\n", "{b},{a}\n"),
    "units after": ("{a}_{u},{b}_{v}\n", "{a},{b}\n"),
    "units in brackets": ("{A} [{u}],{B} ({v})\n", "{a},{b}\n"),
    "extra columns": (",{a},z_mm,{b},note\n", "1,{a},7,{b},fine\n"),
    "a space within a cell": ("{a}, {b}, lanes\n", "{a}, {b}, 1 2\n"),
    "padded tabs and an empty cell": ("id \t{a} \t{b}\n", "\t{a} \t{b}\n"),
    "quoted": ('"name","{b}","{a}"\n', '"a, ""b""","{b}","{a}"\n'),
    "tabs": ("{a}\t{b}\n", "{a}\t{b}\n"),
    "spaces": ("# {a} {b}\n", "  {a}   {b} \n"),
    "spaces and units": ("{a} [{u}] {b} [{v}] z [m]\n", "{a} {b} 7\n"),
    "semicolons": ("{a}; {b}\n", "{a}; {b}\n"),
    "decimal commas": ("{a};{b};\n", "{a};{b};\n", lambda text: text.replace(".", ",")),
    "decimal commas, spaces": ("{a} {b}\n", "{a} {b}\n", lambda text: text.replace(".", ",")),
}
AMBIGUOUS_FORMS = {  # settled by columns [3, 2]
    "three unnamed columns": ("", "7,{b},{a}\n"),
    "unknown names": ("Run 2\nName;Zweite;Erste\n", "lap;{b};{a}\n"),
    "numbered by pandas": (",0,1\n", "7,{b},{a}\n"),
    "repeated names": ("{a},{b},{a}\n", "7,{b},{a}\n"),
    "a tab after the comment sign": ("#\tz\t{b}\t{a}\n", "7\t{b}\t{a}\n"),
}


def table(kind, header, row, change=str):
    _, _, (a, b, u, v), rows = TABLES[kind]
    header = header.format(a=a, b=b, A=a.upper(), B=b.upper(), u=u, v=v)
    return change(header + "".join(row.format(a=f"{a:.4f}", b=f"{b:.4f}") for a, b in rows))


def outcome(qfleet, scenario, *arguments, **options):
    quick = ["--fast", "--backend=native", "--workers=1", "--duration=3"]
    run = qfleet.report(scenario, *quick, *arguments, **options)["run"]
    return run["fingerprint"], run["inputs"], run["notes"]


def table_outcome(qfleet, kind, text, *arguments):
    qfleet.write("t.csv", text)
    return outcome(qfleet, "studio", f"--set={TABLES[kind][0]}=t.csv", *arguments)


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_as_people_save_it_gives_the_same_run(qfleet, kind):
    clean = table_outcome(qfleet, kind, table(kind, *CLEAN))
    assert clean[0] != outcome(qfleet, "studio")[0]
    saved = {n: table_outcome(qfleet, kind, table(kind, *f)) for n, f in TABLE_FORMS.items()}
    assert saved == dict.fromkeys(TABLE_FORMS, clean)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("form", AMBIGUOUS_FORMS)
def test_an_ambiguous_table_names_the_key_that_settles_it(qfleet, kind, form):
    key, columns, _, _ = TABLES[kind]
    clean = table_outcome(qfleet, kind, table(kind, *CLEAN))
    text = table(kind, *AMBIGUOUS_FORMS[form])
    assert table_outcome(qfleet, kind, text, f"--set={columns}=[3,2]")[:2] == clean[:2]
    assert f"{columns}: [" in qfleet("run", "studio", f"--set={key}=t.csv", status=65).stderr


SCENARIO = """\
route:
  circle: 2.5
followers:
  headway: 0.9
cars:
  1: {lag: 0.25, headway: 1.5}
  2: {lag: 0.25, headway: 1.25}
v2v:
  loss: 0.25
"""
SCENARIO_FORMS = {
    "CRLF": SCENARIO.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + SCENARIO,
    "no last newline": SCENARIO.rstrip(),
    "blank lines and comments": "# Run 2\n---\n" + SCENARIO.replace("\n", "  # é\n\n# note\n"),
    "another order": "v2v:\n  loss: 0.25\n" + SCENARIO.removesuffix("v2v:\n  loss: 0.25\n"),
    "quoted": SCENARIO.replace("loss: 0.25", "\"loss\": '0.25'"),
    "spaces and tabs": SCENARIO.replace("  ", "     ").replace(": 0", ":\t0"),
    "anchors": SCENARIO.replace("0.25", "*a").replace("*a", "&a 0.25", 1),
    "merges": SCENARIO.replace("1: {", "1: &a {").replace("2: {lag: 0.25", "2: {<<: *a"),
}


def test_a_scenario_as_people_save_it_gives_the_same_run(qfleet):
    clean = outcome(qfleet, qfleet.write("s.yaml", SCENARIO))
    saved = {n: outcome(qfleet, qfleet.write("s.yaml", t)) for n, t in SCENARIO_FORMS.items()}
    assert saved == dict.fromkeys(SCENARIO_FORMS, clean)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@lean
def test_a_controller_file_is_the_same_with_any_line_ends(qfleet, line_end):
    def inputs(text):
        qfleet.write("c.c", text)
        arguments = ["--set=followers.controller.file=c.c", "--backend=opencl"]
        return outcome(qfleet, "studio", *arguments)

    clean = (ROOT / "configs/controllers/ploeg.c").read_text()
    assert inputs("\ufeff" + clean.replace("\n", line_end)) == inputs(clean)


def project_write(qfleet, folder, name):
    """A scenario with a route and a profile beside it."""
    for kind in TABLES:
        qfleet.write(f"{folder}/{name} {kind}.csv", table(kind, *CLEAN))
    text = f"route.file: {name} route.csv\nleader.profile: {name} profile.csv\nv2v.loss: 0.25\n"
    return qfleet.write(f"{folder}/{name}.yaml", text)


def test_paths_with_spaces_and_accents_and_a_locale_with_a_decimal_comma_change_nothing(qfleet):
    locale = ["localedef", "-i", "de_DE", "-f", "UTF-8", qfleet.folder / "de_DE.UTF-8"]
    subprocess.run(locale, check=True)
    german = {"LOCPATH": str(qfleet.folder), "LC_ALL": "de_DE.UTF-8"}
    german["LSAN_OPTIONS"] = "detect_leaks=0"  # glibc leaks its copy of LOCPATH
    assert subprocess.check_output(["locale", "decimal_point"], env=os.environ | german) == b",\n"
    clean = outcome(qfleet, project_write(qfleet, "a", "b"), "--record=clean.csv")
    scenario = project_write(qfleet, "Mes données", "Übung 1")
    assert outcome(qfleet, scenario, env={"LC_ALL": "C"}) == clean
    assert outcome(qfleet, scenario, "--record=german.csv", env=german) == clean
    assert (qfleet.folder / "german.csv").read_text() == (qfleet.folder / "clean.csv").read_text()


@pytest.mark.parametrize(
    "text, settings, note",
    [
        ("# in mm\nx,y\n0,0\n9,0\n", [], "t.csv:1: ' in mm' may give another unit"),
        ("x,y\n# all in cm\n0,0\n9,0\n", [], "t.csv:2: ' all in cm' may give another unit"),
        ("x [мм],y [мм]\n0,0\n9,0\n", [], "'x [мм]' may give another unit, but column 1 is"),
        ("x_px,y_px\n0,0\n9,0\n", ["route.columns=[1,2]"], "'x_px' may give another unit"),
        ("x [10 m],y [10 m]\n0,0\n9,0\n", ["route.columns=[1,2]"], "'x [10 m]' may give another"),
        ("y,x\n0,0\n9,0\n", ["route.columns=[1,2]"], "gives [2, 1], but route.columns overrules"),
        ('x,y\n0,0\n"9,200",0\n', [], "t.csv:3: '9,200' is read as 9.2, not as thousands"),
        ("x;y\n0;0\n9.200;0\n", [], "t.csv:3: '9.200' is read as 9.2"),
        ("0,1,2\n5.0,0.0,1.0\n9.0,0.0,1.0\n", ["route.columns=[1,2]"], "'0,1,2' is read as a row"),
        ("0,1\n5.0,0.0\n9.0,0.0\n", [], "t.csv:1: '0,1' is read as a row"),
    ],
)
def test_a_table_that_may_mean_something_else_gets_a_note(qfleet, text, settings, note):
    notes = table_outcome(qfleet, "route", text, *[f"--set={setting}" for setting in settings])[2]
    assert note in "\n".join(notes)


@pytest.mark.parametrize(
    "text, message",
    [
        ("1,2\n3,4\n", "t.csv:1: route.columns is past the file's 2 columns"),
        ("a,b,c\n1,0,O\n2,5,0\n3,9,0\n", "t.csv:2: expected numbers, not '1,0,O'"),
        ("1,0,0\n2,5,5,0\n", "t.csv:2: 4 values where there are 3 columns"),
    ],
)
def test_chosen_columns_do_not_hide_a_damaged_row(qfleet, text, message):
    qfleet.write("t.csv", text)
    arguments = ["--set=route.file=t.csv", "--set=route.columns=[2,3]"]
    assert message in qfleet("run", "studio", *arguments, status=65).stderr


@pytest.mark.parametrize(
    "text, message",
    [
        ("1,2,3\n4,5,6\n", "t.csv:1: 3 columns have no names"),
        ("x_px,y_px\n0,0\n9000,0\n", "t.csv:1: unknown columns 'x_px,y_px'"),
        ("# measured in mm\n0,0\n9000,0\n", "t.csv:1: unknown columns"),
        ("# columns: y, x\n0,0\n9,0\n", "t.csv:1: unknown columns"),
        ("% y x\n0 0\n9 0\n", "t.csv:1: unknown columns"),
        ("a,b\n# lap 1\n0,0\n9000,0\n", "t.csv:1: unknown columns"),
        ("# x, y (in mm)\n0,0\n9000,0\n", "t.csv:1: one column is in mm, but x has no unit"),
        ("0 0.4x\n5,0\n9,0\n", "t.csv:1: unknown columns '0 0.4x'"),
        ("x,y\n0,0\n#DIV/0!,1\n9,0\n", "t.csv:3: x must be a finite number"),
        ("x,y\n#N/A,1\n0,0\n9,0\n", "t.csv:2: expected numbers"),
        ("lat,lon\n48,11\n0,0\n", "t.csv:3: this point is more than 300 km from the first"),
        ("lat,lon\n4807.038,1131.0\n", "t.csv:2: latitude 4807.04, longitude 1131 is no place"),
        ("48,11\n48.01,11\n", "head its columns latitude and longitude"),
        ("x,y,x\n0,0,0\n9,0,9\n", "t.csv:1: two columns have the same name"),
        ("x,y\n0,O\n5,0\n9,0\n", "t.csv:2: expected numbers, not '0,O'"),
        ("x,y\n0,0\n5,nan\n", "t.csv:3: y must be a finite number, not 'nan'"),
        ("x,y\n0,0\n5\n", "t.csv:3: y must be a finite number, not ''"),
        ("x,y\n0,0\n5,5,0,2\n", "t.csv:3: 4 values where there are 2 columns"),
        ("x;y\n0.5;0\n1,200;0\n", "t.csv:3: '1,200' has a ','"),
        ("x,y\n1,1\n1,1\n", "t.csv: a route needs 2 distinct points, not 1"),
        ("x,y\n0,0\n9,0\n4,0\n", "t.csv:3: the route doubles back"),
        ("x,y\n0,\n9,\n", "t.csv:2: expected numbers, not '0,'"),
        ("x,y\n", "t.csv: found no rows"),
        ("x,y\n0,0\n9,0\n".encode("utf-16"), "t.csv: not UTF-8"),
    ],
)
def test_a_doubtful_route_file_is_refused_with_its_line(qfleet, text, message):
    qfleet.write("t.csv", text)
    assert message in qfleet("check", "studio", "--set=route.file=t.csv", status=65).stderr
