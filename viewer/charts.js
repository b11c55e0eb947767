// Chart.js, set up one way for every view.

function chartsFollowTheme() {
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  Chart.defaults.locale = "en";
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.color = themeColour("quiet");
  Chart.defaults.borderColor = themeColour("rule");
  Chart.defaults.plugins.legend.display = false;
}

function axis(title, more) {
  return { type: "linear", title: { display: Boolean(title), text: title }, ...more };
}

// An axis for `values`, and the divisor that takes them to the unit in its title.
function measuredAxis(title, unit, values, more) {
  const [name, step] = unitStep(unit, Math.max(greatest(values.map(Math.abs)), 0));
  const text = title && name ? `${title} (${name})` : title || name || (unit === "count" ? unit : "ratio");
  const ticks = unit === "count" && values.every(Number.isInteger) ? { precision: 0 } : {};
  return [axis(text, { ticks: { ...ticks, maxTicksLimit: 7, autoSkip: false }, ...more }), step];
}

// An axis whose whole numbers stand for `names`.
function namedAxis(title, names, more) {
  return axis(title, {
    min: -0.5,
    max: names.length - 0.5,
    afterBuildTicks: (scale) => { scale.ticks = names.map((_, value) => ({ value })); },
    ticks: { callback: (value) => textEnd(names[value] || "", 32) },
    grid: { display: false },
    ...more,
  });
}

// `points` are {x, y}, with a y of NaN for a gap.
function line(label, colour, points, more) {
  return {
    label, data: points, showLine: true, borderColor: colour, backgroundColor: colour,
    borderWidth: 1.5, pointRadius: points.length < 12 ? 2.5 : 0, pointHitRadius: 6, ...more,
  };
}

// A box to put in the page, which can be drawn again with other data.
class Plot {
  constructor(description, height) {
    this.canvas = element("canvas");
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", description);
    this.box = element("div.chart", this.canvas);
    if (height) this.box.style.height = `${height}px`;
  }

  // A point with a `note` shows that in place of its coordinates.
  draw(datasets, x, y, { type = "scatter", labels, ...options } = {}) {
    const label = ({ raw, dataset, formattedValue }) =>
      raw.note || `${dataset.label}: ${formattedValue}`;
    const whole = { scales: { x, y }, plugins: { tooltip: { callbacks: { label } } }, ...options };
    if (this.chart) {
      Object.assign(this.chart, { data: { datasets, labels }, options: whole });
      this.chart.update();
    } else {
      this.chart = new Chart(this.canvas, { type, data: { datasets, labels }, options: whole });
    }
    return this;
  }
}

// Charts outlive their canvases unless they are told.
function chartsDiscard(parent) {
  for (const canvas of parent.querySelectorAll("canvas")) {
    const chart = Chart.getChart(canvas);
    if (chart) chart.destroy();
  }
}
