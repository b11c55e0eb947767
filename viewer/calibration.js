// The view of `qfleet calibrate`: the log against the fitted car, and what that says of the car.

function fitColours() {
  return { measured: DISTINCT[6], fitted: DISTINCT[0], heldOut: DISTINCT[1] };
}

function significant(value, count) {
  return Number.isFinite(value) ? String(Number(value.toPrecision(count))) : ABSENT;
}

// `at` gives the point for an index of the series and the name of one of its lists.
function fitLines({ t }, at, heldOutFrom) {
  const points = (list, isWanted) => t.flatMap((time, i) => (isWanted(time) ? [at(i, list)] : []));
  return [
    line("model", fitColours().fitted, points("fitted", (time) => time < heldOutFrom)),
    line("model", fitColours().heldOut, points("fitted", (time) => time >= heldOutFrom)),
    line("log", fitColours().measured, points("measured", () => true),
      { showLine: false, pointRadius: 1.5, borderWidth: 0 }),
  ];
}

function channelCards({ result, series }, name) {
  const own = series[name];
  const title = `${name} (${result.errors[name].unit})`;
  const time = () => axis("time (s)", { bounds: "data", min: 0 });
  const lines = fitLines(own, (i, list) => ({ x: own.t[i], y: own[list][i] ?? NaN }), result.held_out_from_s);
  const errors = own.t.map((x, i) => ({ x, y: (own.measured[i] ?? NaN) - own.fitted[i] }));
  const dots = line("error", fitColours().measured, errors,
    { showLine: false, pointRadius: 1.5, borderWidth: 0 });
  return [
    card(name, new Plot(`${name} of the log and the model`).draw(lines, time(), axis(title)).box),
    card(`${name}: log less model`, new Plot(`error in ${name}`).draw([dots], time(), axis(title)).box),
  ];
}

function pathCard({ result, series: { x, y } }) {
  const lines = fitLines(x, (i, list) => ({ x: x[list][i] ?? NaN, y: y[list][i] ?? NaN }),
    result.held_out_from_s);
  return card(`The path, with the model's laid over the fixes about ${result.window_s} s at a time`,
    new Plot("path of the log and the model", 480).draw(lines, axis("x (m)"), axis("y (m)")).box);
}

function calibrationShow(main, page) {
  const { result, series } = page;
  const tone = { good: "good", rough: "warn", poor: "bad" }[result.fit];
  const parameters = Object.entries(result.parameters);
  const undetermined = Object.entries(result.undetermined);
  refill(main,
    pageTitle(`Calibration from ${result.log}`, `${result.fit} fit`, tone),
    element("p.quiet", `${counted(result.rows, "row")} over ${figure(result.driven_s, "s")}, `,
      `fitted as a ${result.model}`),
    element(`p.verdict.${tone}`, result.verdict),
    result.notes.map((note) => element("p.warn", `Note: ${note}`)),
    element("div.stack",
      parameters.length > 0 && card("Parameters", table([
        ["key", ([key, { condition }]) => [key, condition && element("span.quiet", `, ${condition}`)]],
        ["value", ([, row]) => significant(row.value, 5)],
        ["95% within", ([, row]) => `\u00b1${significant(row.uncertainty, 2)}`],
        ["unit", ([, row]) => row.unit],
        ["model's", ([, row]) => significant(row.usual, 4)],
      ], parameters)),
      undetermined.length > 0 && card("This log cannot determine", undetermined.map(
        ([key, { cause, remedy }]) => element("p", `${key}: ${cause}; ${remedy}`))),
      card("RMS error", table([
        ["column", ([name, row]) => `${name} (${row.unit})`],
        ["whole log", ([, row]) => significant(row.rms, 3)],
        [`held out, after ${figure(result.held_out_from_s, "s")}`, ([, row]) =>
          significant(row.held_out_rms, 3)],
        ["noise", ([, row]) => significant(row.noise, 3)],
        ["readings", ([, row]) => figure(row.readings)],
        ["outliers, not drawn", ([, row]) => figure(row.outliers)],
      ], Object.entries(result.errors))),
      card("Paste into a scenario", element("pre", result.yaml))),
    element("h2", "The fit"),
    legend([
      { label: "log", colour: fitColours().measured },
      { label: "model", colour: fitColours().fitted },
      { label: "model, in the last quarter of the driving", colour: fitColours().heldOut },
    ]),
    element("div.cards", ["speed", "yaw_rate", "heading"].filter((name) => series[name])
      .map((name) => channelCards(page, name))),
    series.x && element("div.stack", pathCard(page)));
}
