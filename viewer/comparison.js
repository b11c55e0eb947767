// The view of `qfleet compare`: the changes with their intervals, and every run as a dot.

const VERDICT_TONES = {
  pass: "good", warn: "warn", fail: "bad",
  better: "good", unconfirmed: "warn", worse: "bad", same: "quiet", missing: "quiet",
};
// So that colour is not the only sign.
const VERDICT_SHAPES = { better: "triangle", worse: "rectRot", unconfirmed: "rect", same: "circle" };

function changeText(row, share, unit) {
  if (share === null) return ABSENT;
  return `${share > 0 ? "+" : ""}${row.absolute ? figure(share, unit) : figure(100 * share, "percent")}`;
}

function isNotable(row) {
  return row.decides || row.verdict === "better" || row.verdict === "worse";
}

// A change from zero has no percentage, and is in the table alone.
function changesPlot(comparison, rows) {
  const shown = rows.filter(([, row]) => !row.absolute && row.change !== null);
  const marks = shown.flatMap(([name, row], y) => {
    const colour = themeColour(VERDICT_TONES[row.verdict]);
    const ends = [row.low, row.high].map((end) => ({ x: end === null ? NaN : 100 * end, y }));
    const note = `${name}: ${changeText(row, row.change)}, ${row.verdict}`;
    return [
      line(name, colour, [{ x: 100 * row.change, y, note }],
        { pointRadius: 6, pointStyle: VERDICT_SHAPES[row.verdict] }),
      line("95% interval", colour, ends, { pointRadius: 0, borderWidth: 2.5 }),
    ];
  });
  const limit = comparison.threshold_percent;
  const guides = [-limit, 0, limit].map((x) => line("threshold", themeColour("quiet"),
    [{ x, y: -0.5 }, { x, y: shown.length - 0.5 }],
    { pointRadius: 0, pointHitRadius: 0, borderWidth: 1, borderDash: x ? [4, 4] : [] }));
  const plot = new Plot("The change in each metric, with its interval", 70 + 28 * shown.length);
  const across = axis("change (%); dashes are the threshold");
  plot.draw([...marks, ...guides], across,
    namedAxis("", shown.map(([name]) => name), { reverse: true }));
  return shown.length > 0 && plot.box;
}

function changesTable(specs, rows) {
  const cell = (text) => ([name, row]) => text(row, metricUnit(specs, name));
  return table([
    ["metric", ([name]) => metricCaption(specs, name)],
    ["base", cell((row, unit) => figure(row.base, unit))],
    ["new", cell((row, unit) => figure(row.new, unit))],
    ["change", cell((row, unit) => changeText(row, row.change, unit))],
    ["95% interval", cell((row, unit) => (row.exact ? "exact" : row.low === null ? ABSENT
      : `${changeText(row, row.low, unit)} to ${changeText(row, row.high, unit)}`))],
    ["verdict", cell((row) => element(`span.${VERDICT_TONES[row.verdict]}`, row.verdict))],
  ], rows);
}

function explainedCard(rows) {
  const amount = (key, sign) => (row) => {
    const [value, unit] = row.kind === "allocation" ? [row[`${key}_bytes`], "bytes"] : [row[`${key}_s`], "s"];
    return `${value < 0 ? "-" : sign}${figure(Math.abs(value), unit)}`;
  };
  return rows.length > 0 && card("What explains the difference, in a mean run", table([
    ["name", (row) => row.name], ["kind", (row) => row.kind], ["line", sourceLine],
    ["base", amount("base", "")], ["new", amount("new", "")], ["change", amount("change", "+")],
  ], rows.slice(0, 10)));
}

function sideSection({ specs, sides: [first] }, { path, verdict, comparison, stacks }) {
  const rows = Object.entries(comparison.metrics);
  const notable = rows.filter(([, row]) => isNotable(row));
  const { same_results: same, base, advice } = comparison;
  const differences = [...comparison.config_differences, ...comparison.machine_differences]
    .map((row) => `${row.key}: ${valueText(row.base)} \u2192 ${valueText(row.new)}`);
  return [
    element("h2", `${path} (${counted(comparison.new.runs, "run")}) against `,
      `${base.path} (${counted(base.runs, "run")})`),
    element(`p.verdict.${VERDICT_TONES[comparison.verdict]}`, verdict),
    same !== null && element("p", same ? "The cars did the same: the fingerprints agree."
      : "The cars drove differently: the fingerprints differ."),
    comparison.notes.map((note) => element("p.warn", `Note: ${note}.`)),
    advice && element("p.quiet", advice),
    differences.length > 0 && element("p.quiet", `Differences: ${differences.join("; ")}`),
    element("div.stack", card(null, changesPlot(comparison, notable), changesTable(specs, notable)),
      explainedCard(comparison.explained),
      first.stacks && stacks && differentialFlameGraph(first.stacks, stacks)),
    element("details", element("summary", "Every metric"), card(null, changesTable(specs, rows))),
  ];
}

function runsCard({ specs, sides }, name) {
  const unit = metricUnit(specs, name);
  const runs = sides.map((side) => side.values[name] || []);
  const [y, step] = measuredAxis("", unit, runs.flat());
  const dots = runs.map((values, x) => line(sides[x].path, DISTINCT[x ? 1 : 4],
    values.map((value, run) => ({
      x: x + (values.length > 1 ? 0.36 * (run / (values.length - 1) - 0.5) : 0),
      y: value / step,
      note: figure(value, unit),
    })), { showLine: false, pointRadius: 4, borderWidth: 0 }));
  const middles = sides.map((_, x) => {
    const middle = (sides[x || 1].comparison.metrics[name] || {})[x ? "new" : "base"];
    return { x, y: Number.isFinite(middle) ? middle / step : NaN, note: `middle: ${figure(middle, unit)}` };
  });
  const trend = line("middle", themeColour("ink"), middles,
    { showLine: sides.length > 2, pointStyle: "line", pointRadius: 16, pointHoverRadius: 16 });
  const plot = new Plot(`${name} of every run`, 200);
  plot.draw([trend, ...dots], namedAxis("", sides.map((side) => side.path)), y);
  const { better } = sides.slice(1).map((side) => side.comparison.metrics[name]).find(Boolean);
  return card(element("span", name, element("span.quiet", ` \u00b7 ${better} is better`)), plot.box);
}

function comparisonShow(main, page) {
  const others = page.sides.slice(1);
  const worst = ["fail", "warn", "pass"]
    .find((name) => others.some((side) => side.comparison.verdict === name));
  const names = new Set(others.flatMap((side) => Object.entries(side.comparison.metrics)
    .filter(([, row]) => isNotable(row)).map(([name]) => name)));
  const varies = (name) => new Set(page.sides.flatMap((side) => side.values[name] || [])).size > 1;
  const charted = [...names].filter(varies);
  const runs = [
    element("h2", others.length > 1 ? "Every run, and the trend" : "Every run"),
    element("p.quiet", "A dot is a run, and a bar is the figure that is compared. ",
      "Metrics that are the same in every run are left out."),
    element("div.cards", charted.map((name) => runsCard(page, name))),
  ];
  const verdicts = others.map(({ path, verdict, comparison }) =>
    element(`p.${VERDICT_TONES[comparison.verdict]}`, `${path} \u2013 ${verdict}`));
  const sections = others.flatMap((side) => sideSection(page, side));
  refill(main, pageTitle("Comparison", worst.toUpperCase(), VERDICT_TONES[worst]),
    others.length > 1 ? [...verdicts, ...runs, ...sections] : [sections, runs]);
}
