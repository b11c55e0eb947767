// What the machine did: each process over time, and where a tick's time went.

// The columns of a series in monitor/collect/page_data.h, after its time: [title, axis, unit].
const PROCESS_CHARTS = [
  ["CPU", "of one core", "percent"],
  ["Memory", "PSS", "bytes"],
  ["Queue depth", "batches", "count"],
  ["Latency", "mean of a batch", "ms"],
];

// Among many, the launcher and the monitor, which come first, stand out from the workers.
function processColour(member, index, count) {
  return count > DISTINCT.length && member < 2 ? DISTINCT[[5, 3][member]] : seriesColour(index, count);
}

class Machine {
  constructor() {
    const titled = (title) => {
      const plot = new Plot(title);
      plot.remark = element("p.quiet");
      plot.card = card(title, plot.box, plot.remark);
      return plot;
    };
    this.processPlots = PROCESS_CHARTS.map(([title]) => titled(title));
    this.phases = titled("A tick's time by phase");
    this.kernels = titled("By kernel");
    this.legend = element("div");
    this.box = element("div", element("h2", "What the machine did"), this.legend,
      element("div.cards", [...this.processPlots, this.phases, this.kernels].map((plot) => plot.card)));
  }

  show({ page_data, report, labels, first_tick: firstTick }) {
    this.box.hidden = !report.processes.length;
    const processes = (page_data ? page_data.processes : []).map(({ member, series }, i, all) =>
      ({ series, label: labels[member], colour: processColour(member, i, all.length) }));
    refill(this.legend, legend(processes), processes.length > 0 && processes.length < labels.length
      && element("p.quiet", `The ${processes.length} busiest of ${labels.length} processes.`));
    this.processPlots.forEach((plot, column) => this.seriesDraw(plot, processes, column, report));
    const ticks = (report.run.ticks - firstTick) * report.run.workers;
    this.timesDraw(this.phases, report.phases, ticks);
    this.timesDraw(this.kernels, report.kernels, ticks);
    this.kernels.remark.textContent =
      report.kernels.length === 1 ? "--profile kernels times each stage of the step apart." : "";
  }

  seriesDraw(plot, processes, column, report) {
    const [, title, unit] = PROCESS_CHARTS[column];
    const known = processes.map(({ series }) => series.filter((row) => row[column + 1] !== null));
    const values = known.flat().map((row) => row[column + 1]);
    const isIdle = column >= 2 && !report.metrics["transport.batches"];
    plot.box.hidden = isIdle || !values.length;
    plot.remark.textContent = isIdle ? "No batch has gone between workers."
      : values.length ? "" : "Not measured.";
    const [y, step] = measuredAxis(title, unit, values, { beginAtZero: true });
    const lines = processes.map(({ label, colour }, i) =>
      line(label, colour, known[i].map((row) => ({ x: row[0], y: row[column + 1] / step }))));
    plot.draw(lines, axis("time since the launch (s)", { min: 0 }), y);
  }

  timesDraw(plot, rows, ticks) {
    plot.card.hidden = !rows.length || !ticks;
    const means = rows.map((row) => row.total_s / ticks);
    const [x, step] = measuredAxis("mean time in a worker's tick", "s", means, { beginAtZero: true });
    const data = rows.map((row, i) => ({
      x: means[i] / step, y: row.name,
      note: `${figure(means[i], "s")}, or ${figure(row.share_percent, "percent")}`,
    }));
    const y = { type: "category", ticks: { autoSkip: false }, grid: { display: false } };
    plot.draw([{ data, backgroundColor: DISTINCT[0], maxBarThickness: 22 }], x, y,
      { type: "bar", indexAxis: "y", labels: rows.map((row) => row.name) });
  }
}
