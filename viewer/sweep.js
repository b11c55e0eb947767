// The view of `qfleet sweep`: curves over one key, or a heat map over two.

const FIRST_RESULTS = ["collision_probability", "traffic.mean_speed_mps", "traffic.mean_trip_s",
  "traffic.max_wait_s", "traffic.arrived", "traffic.gridlocks", "traffic.red_lights_run",
  "fleet.min_gap_m", "fleet.rms_gap_error_m", "fleet.peak_gap_error_m"];
const UNCHARTED = /^(seeds|fleet.collided_world_share|collision_probability_(low|high))$/;

function keyTitle({ key, unit }) {
  return unit ? `${key} (${unit})` : key;
}

function keyValueText(value) {
  return typeof value === "number" ? String(Number(value.toPrecision(12))) : valueText(value);
}

// `indices` are into each key's values. NaN where there is no result.
function sweepResult({ axes, columns, rows }, indices, name) {
  const point = indices.reduce((sum, index, i) => sum * axes[i].values.length + index, 0);
  const value = rows[point][columns.indexOf(name)];
  return Number.isFinite(value) ? value : NaN;
}

function curveCard(page, name) {
  const [key] = page.axes;
  const isNumeric = key.values.every((value) => typeof value === "number");
  const unit = metricUnit(page.specs, name);
  const results = (column) => key.values.map((_, i) => sweepResult(page, [i], column));
  const isShare = name === "collision_probability";
  const [y, step] = measuredAxis(isShare ? "share of seeds, 95% interval" : "",
    isShare ? "share" : unit, results(name), isShare ? { min: 0 } : {});
  const points = (column) => results(column).map((value, i) => ({
    x: isNumeric ? key.values[i] : i, y: value / step,
    note: `${keyValueText(key.values[i])}: ${figure(value, unit)}`,
  })).filter((_, i) => page.rows[i].length).sort((a, b) => a.x - b.x);
  const radius = key.values.length > 60 ? 0 : isNumeric ? 3 : 5;
  const bounds = !isShare ? [] : ["low", "high"].map((end) =>
    line(end, `${DISTINCT[4]}55`, points(`${name}_${end}`), isNumeric
      ? { pointRadius: 0, borderWidth: 0, fill: end === "high" && "-1" }
      : { showLine: false, pointStyle: "line", pointRadius: 8, borderColor: DISTINCT[0] }));
  const curve = line(name, DISTINCT[0], points(name), { showLine: isNumeric, pointRadius: radius });
  const x = isNumeric ? axis(keyTitle(key), { bounds: "data" })
    : namedAxis(keyTitle(key), key.values.map(keyValueText));
  return card(name, new Plot(`${name} over ${key.key}`, 250).draw([curve, ...bounds], x, y).box);
}

// Indices into its values: ascending if they are numbers, and otherwise as they were given.
function keyOrder({ values }) {
  const order = values.map((_, index) => index);
  return values.every(Number.isFinite) ? order.sort((a, b) => values[a] - values[b]) : order;
}

// `fixed` has an index for each key after the first two.
function heatMap(page, name, fixed) {
  const [across, up] = page.axes;
  const unit = metricUnit(page.specs, name);
  const [xs, ys] = [keyOrder(across), keyOrder(up)];
  const grid = ys.map((y) => xs.map((x) => sweepResult(page, [x, y, ...fixed], name)));
  const [low, high] = [least(grid.flat()), greatest(grid.flat())];
  const rowPx = clamp(440 / up.values.length, 4, 56);
  const hasRoom = across.values.length <= 16 && rowPx >= 16;
  const label = (kind, { values }, order, place, most) => {
    const value = values[order[place]];
    const text = typeof value === "number" && !Number.isInteger(value) ? figure(value) : valueText(value);
    const room = kind === "div" ? Math.max(130 / Math.min(values.length, most), 8) : 30;
    return element(kind, place % Math.ceil(values.length / most) === 0 && textEnd(text, room));
  };
  const cell = (value, x, y) => {
    const made = element("div", hasRoom && figure(value, unit));
    const share = (value - low) / (high - low) || 0;
    made.title = `${across.key} = ${valueText(across.values[x])}, `
      + `${up.key} = ${valueText(up.values[y])}: ${figure(value, unit)}`;
    if (!Number.isNaN(value))
      Object.assign(made.style, { background: rampColour(share), color: share < 0.55 ? "#fff" : "#111" });
    return made;
  };
  const rows = grid.map((values, y) =>
    [label("div.row-label", up, ys, y, 22), ...values.map((value, x) => cell(value, xs[x], ys[y]))]);
  rows.reverse();
  const map = element("div.heat", rows, element("div"),
    xs.map((_, x) => label("div", across, xs, x, 16)));
  map.style.gridTemplate =
    `repeat(${rows.length}, ${rowPx}px) 24px / auto repeat(${across.values.length}, minmax(0, 1fr))`;
  const ramp = element("span.ramp");
  ramp.style.background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(rampColour)})`;
  return card(name, element("p.quiet", `\u2191 ${keyTitle(up)}`), map,
    element("p.axis-title", `${keyTitle(across)} \u2192`),
    element("div.legend", element("span", figure(low, unit)), ramp, element("span", figure(high, unit))));
}

function heatMapSection(page, names) {
  const holder = element("div.stack");
  const others = page.axes.slice(2);
  const draw = () => refill(holder,
    heatMap(page, result.value, fixed.map((select) => Number(select.value))));
  const result = choice("Result", names.map((name) => [name, name]), draw);
  const fixed = others.map((key) =>
    choice(key.key, key.values.map((value, i) => [i, valueText(value)]), draw));
  draw();
  return [
    element("div.controls", element("label", "Show ", result),
      fixed.map((select, i) => element("label", `at ${keyTitle(others[i])} `, select))),
    holder,
  ];
}

// Of each key, at a point of the grid.
function valueIndices({ axes }, point) {
  return axes.map(({ values }, i) =>
    Math.floor(point / axes.slice(i + 1).reduce((size, key) => size * key.values.length, 1)) % values.length);
}

function replayCard(page) {
  const { axes, columns, rows, replay } = page;
  const worldsAt = (point) => rows[point][columns.indexOf("collided_worlds")] || [];
  const points = [...rows.keys()].filter((point) => worldsAt(point).length);
  if (!points.length) return null;
  const command = element("pre.command");
  const commandWrite = () => refill(command, replay.command,
    valueIndices(page, Number(pointChoice.value)).map((index, i) => replay.settings[i][index]),
    ` --world ${worldChoice.value}`);
  const worldsOffer = () => {
    refill(worldChoice, worldsAt(pointChoice.value).map((world) => new Option(world)));
    commandWrite();
  };
  const pointChoice = choice("Point", points.map((point) => [point, valueIndices(page, point)
    .map((index, i) => `${axes[i].key} = ${textEnd(keyValueText(axes[i].values[index]), 30)}`).join(", ")]),
  worldsOffer);
  const worldChoice = choice("World", [], commandWrite);
  worldsOffer();
  return element("div.stack", card("Replay a collision",
    element("div.controls", element("label", "At ", pointChoice), element("label", "in world ", worldChoice)),
    command, element("p.quiet", "Run this in the folder in which the sweep was run.")));
}

function sweepShow(main, page) {
  const { axes, columns, rows, name } = page;
  const done = rows.filter((row) => row.length);
  const distinct = (column) =>
    [...new Set(done.map((row) => row[columns.indexOf(column)]).filter(Number.isFinite))];
  const results = [...new Set([...FIRST_RESULTS, ...columns])]
    .filter((column) => !UNCHARTED.test(column) && distinct(column).length);
  // Where nothing collides, the interval still says how unlikely a collision is.
  const varying = results.filter((column) => (axes.length === 1 && column === "collision_probability")
    || new Set(done.map((row) => row[columns.indexOf(column)])).size > 1);
  const steady = results.filter((column) => !varying.includes(column));
  const seeds = distinct("seeds");
  refill(main,
    pageTitle(`Sweep of ${name}`, done.length < rows.length && "partial", "warn"),
    element("p.quiet", `${figure(done.length)} of ${counted(rows.length, "point")} over `,
      axes.map((key) => key.key).join(" and "),
      seeds.length === 1 && `, with ${counted(seeds[0], "seed")} at each`),
    axes.length === 1 ? element("div.cards", varying.map((column) => curveCard(page, column)))
      : results.length > 0 && heatMapSection(page, [...varying, ...steady]),
    replayCard(page),
    steady.length > 0 && element("div.stack", card("The same at every point", table([
      ["result", (column) => column],
      ["value", (column) => figure(distinct(column)[0], metricUnit(page.specs, column))],
    ], steady))));
}
