// The view of one run, whether it has ended or goes on.

// The first six of these that were measured.
const HEADLINES = [
  ["Collisions", "fleet.collisions"],
  ["Least gap", "fleet.min_gap_m"],
  ["RMS gap error", "fleet.rms_gap_error_m"],
  ["Beacons lost", "v2v.loss_ratio"],
  ["Missed ticks", "tick.missed"],
  ["Vehicle-steps", "throughput.vehicle_steps_per_s"],
  ["Peak memory", "memory.peak_bytes"],
];

const COMMAND_HEADLINES = [["Wall time", "time.wall_s"], ["CPU time", "cpu.seconds"], ...HEADLINES.slice(-1)];

const TRAFFIC_HEADLINES = [
  ["Collisions", "fleet.collisions"],
  ["Gridlocks", "traffic.gridlocks"],
  ["Mean speed", "traffic.mean_speed_mps"],
  ["Longest wait", "traffic.max_wait_s"],
  ["Mean trip", "traffic.mean_trip_s"],
  ["Red lights run", "traffic.red_lights_run"],
  ...HEADLINES.slice(3),
];

const PROCESS_COLUMNS = [
  ["host", "host"], ["pid", "pid", "id"], ["cars", "cars"], ["peak cars", "peak_cars"],
  ["for cars", "car_numbers"], ["holds a step", "step_ms", "ms"], ["CPU", "cpu_seconds", "s"],
  ["PSS", "pss_bytes", "bytes"], ["threads", "threads"], ["peak queue", "queue_max_depth"],
  ["median latency", "latency_p50_ms", "ms"], ["p99 latency", "latency_p99_ms", "ms"],
  ["missed ticks", "ticks_missed"],
];

const RECOVERY_COLUMNS = [
  ["at tick", "tick"], ["back to tick", "resumed_from_tick"], ["hosts left", "hosts"],
  ["restart", "restart_s", "s"], ["cost", "cost_s", "s"], ["cause", "cause"],
];

// [key in the report, title, columns]
const REPORT_TABLES = [
  ["vehicles", "Cars by position, over all worlds (the first 100)", [
    ["car", "position", "id"], ["collisions", "collisions"], ["least gap", "min_gap_m", "m"],
    ["RMS gap error", "rms_gap_error_m", "m"], ["peak gap error", "peak_gap_error_m", "m"],
    ["amplification", "amplification"], ["most off path", "max_cross_track_m", "m"]]],
  ["contacts", "The earliest contacts", [
    ["time", "t_s", "s"], ["world", "world", "id"], ["car", "vehicle", "id"],
    ["with car", "other", "id"], ["where", "kind"]]],
  ["gridlocks", "The earliest gridlocks", [
    ["since", "t_s", "s"], ["world", "world", "id"], ["x (m)", "x", "id"], ["y (m)", "y", "id"],
    ["cars", "vehicle_count"], ["which", "vehicles"]]],
  ["hosts", "Hosts", [
    ["host", "name"], ["rank", "rank", "id"], ["backend", "backend"], ["device", "device"],
    ["workers", "workers"], ["share", "share_percent", "percent"], ["CPU", "cpu_seconds", "s"],
    ["PSS", "pss_bytes", "bytes"], ["round trip", "round_trip_ms", "ms"]]],
  ["timers", "Timed by programs", [
    ["name", "name"], ["calls", "calls"], ["median", "p50_us", "us"], ["p99", "p99_us", "us"]]],
];

function keyedColumns(columns) {
  const cell = (value, unit) =>
    (typeof value === "string" ? value : Array.isArray(value) ? value.join(", ") : figure(value, unit));
  return columns.map(([title, key, unit]) => [title, (row) => cell(row[key], unit)]);
}

function runSummary({ report: { run, metrics, hosts }, verdict, stability, checkpoints,
  on_network: onNetwork }) {
  const tone = { completed: "good", running: "good", interrupted: "warn" }[run.status] || "bad";
  const isAlarming = run.status === "failed"
    || ["fleet.collisions", "traffic.gridlocks", "traffic.red_lights_run"].some((name) => metrics[name] > 0);
  const fleet = run.worlds > 1 ? `${counted(run.worlds, "world")} of `
    : run.first_world > 0 ? `world ${run.first_world} alone, of ` : "";
  const facts = run.command ? [run.command.join(" "), run.started] : [
    `${fleet}${counted(run.vehicles, "car")} on a ${onNetwork ? "network" : "route"} of ${
      figure(run.route_length_m, "m")}`,
    run.ticks > 0 && `${figure(run.simulated_s, "s")} simulated`,
    run.backend && `${counted(run.workers, `${run.backend} worker`)} on ${
      hosts.length > 1 ? `${hosts.length} hosts` : run.device}`,
    run.started,
    run.fingerprint && `fingerprint ${run.fingerprint}`,
  ];
  return [
    pageTitle(run.name, run.status, tone),
    element(isAlarming ? "p.verdict.bad" : "p.verdict", verdict),
    stability && element("p", stability),
    checkpoints && element("p", checkpoints),
    run.error && element("p.bad", run.error),
    run.notes.map((note) => element("p.warn", `Note: ${note}.`)),
    element("p.quiet", facts.filter(Boolean).join(" \u00b7 ")),
  ];
}

function headlineFigures({ report: { metrics, run }, specs, on_network: onNetwork }) {
  const text = (name) => (name === "v2v.loss_ratio" ? figure(100 * metrics[name], "percent")
    : figure(metrics[name], specs[name].unit));
  const headlines = run.command ? COMMAND_HEADLINES : onNetwork ? TRAFFIC_HEADLINES : HEADLINES;
  const measured = headlines.filter(([, name]) => metrics[name] !== null);
  return element("div.figures", measured.slice(0, 6)
    .map(([title, name]) => card(null, element("span.quiet", title), element("b", text(name)))));
}

function ownMetricsCard({ own_metrics: rows = [] }) {
  const columns = [["name", "name"], ["value", "value", "number"], ["better", "better"]];
  return rows.length > 0
    && element("div.stack", card("Your own metrics", table(keyedColumns(columns), rows)));
}

function bottleneckCards({ bottlenecks, run }) {
  const found = bottlenecks.map(({ kind, evidence, advice }) =>
    card(kind, element("p", evidence), element("p.quiet", advice)));
  return (run.ticks > 0 || Boolean(run.command)) && [
    element("h2", "Bottlenecks"),
    found.length ? element("div.cards", found) : element("p", "None was found."),
  ];
}

function profileCards({ functions = [], allocations = [], flame_graphs: graphs = [] }) {
  const named = [["function", (row) => row.name], ["line", sourceLine]];
  const times = keyedColumns([["on the CPU", "self_s", "s"], ["blocking", "blocking_s", "s"],
    ["waiting", "waiting_s", "s"], ["with callees", "total_s", "s"]]);
  const cards = [
    functions.length > 0 && card("The costliest functions",
      table([...named, ...times], functions.slice(0, 15)),
      functions.some((row) => row.file)
        && element("p.quiet", "Blocking is the waiting that held a program up.")),
    allocations.length > 0 && card("Lines whose allocations grew",
      table([...named, ...keyedColumns([["growth", "growth_bytes", "bytes"]])], allocations.slice(0, 15))),
    ...graphs.map(flameGraph),
  ].filter(Boolean);
  return cards.length > 0 && [element("h2", "Profile"), element("div.stack", cards)];
}

// As [title, contents].
function detailTables({ report, labels, specs }) {
  const metrics = Object.entries(report.metrics).filter(([, value]) => value !== null);
  const processes = report.processes.map((row, i) => ({ ...row, label: labels[i] }));
  return [
    ["Processes", processes.length > 0
      && table(keyedColumns([["process", "label"], ...PROCESS_COLUMNS]), processes)],
    ["Recoveries", report.run.recoveries?.length > 0
      && table(keyedColumns(RECOVERY_COLUMNS), report.run.recoveries)],
    ...REPORT_TABLES.map(([key, title, columns]) =>
      [title, (report[key] || []).length > 0 && table(keyedColumns(columns), report[key])]),
    ["Every metric", metrics.length > 0 && table([["metric", ([name]) => metricCaption(specs, name)],
      ["value", ([name, value]) => figure(value, metricUnit(specs, name))]], metrics)],
    ["The scenario", report.run.config && element("pre", report.run.config.name
      ? JSON.stringify(report.run.config, null, 2)
      : "It is too large for this page. The JSON report has it, as run.config.")],
  ];
}

class ReportView {
  constructor(main, page) {
    this.top = element("header");
    const isCity = page.page_data?.scene?.city_map !== undefined;
    this.replay = isCity ? new CityReplay() : page.on_network ? new TrafficReplay() : new RouteReplay();
    this.machine = new Machine();
    this.findings = element("div");
    this.details = element("div");
    const ofFleet = page.report.run.command ? [] : [this.replay.box, this.machine.box];
    refill(main, this.top, ofFleet, this.findings, this.details);
  }

  show(page, isLive) {
    refill(this.top, runSummary(page), headlineFigures(page), ownMetricsCard(page.report));
    if (!page.report.run.command) {
      this.replay.show(page, isLive);
      this.machine.show(page);
    }
    refill(this.findings, bottleneckCards(page.report), profileCards(page.report));
    detailTables(page).forEach(([title, contents], i) => this.detailShow(i, title, contents));
  }

  // A table that is being read keeps its place when it is renewed.
  detailShow(index, title, contents) {
    const details = this.details.children[index]
      || this.details.appendChild(element("details", element("summary", title), card(null)));
    const body = details.lastChild;
    const scrollTop = body.firstChild ? body.firstChild.scrollTop : 0;
    details.hidden = !contents;
    refill(body, contents);
    if (contents) contents.scrollTop = scrollTop;
  }
}
