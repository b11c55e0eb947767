// Numbers with their units, by the unit names of monitor/metrics/metrics.h.

const ABSENT = "\u2013";

// For each unit its steps, smallest first: [name, size in the unit itself].
const TIME_STEPS = [["\u00b5s", 1e-6], ["ms", 1e-3], ["s", 1]];
const UNIT_STEPS = {
  s: TIME_STEPS,
  ms: TIME_STEPS.map(([name, size]) => [name, size * 1e3]),
  us: TIME_STEPS.map(([name, size]) => [name, size * 1e6]),
  m: [["mm", 1e-3], ["m", 1], ["km", 1e3]],
  mps: [["m/s", 1]],
  bytes: [["B", 1], ["KiB", 2 ** 10], ["MiB", 2 ** 20], ["GiB", 2 ** 30]],
  rate: [["/s", 1], ["M/s", 1e6]],
  ratio: [["\u00d7", 1]],
  percent: [["%", 1]],
};

// The step that suits values of that size.
function unitStep(unit, size) {
  const steps = UNIT_STEPS[unit] || [["", 1]];
  const fitting = steps.filter(([, step]) => (size ? Math.abs(size) >= step : step === 1));
  return fitting.pop() || steps[0];
}

function figure(value, unit) {
  if (!Number.isFinite(value)) return ABSENT;
  const [name, step] = unitStep(unit, value);
  const digits = Math.abs(value / step) >= 1000 ? { maximumFractionDigits: 0 }
    : Math.abs(value / step) < 0.1 && name === "mm" ? { maximumFractionDigits: 3 }
      : { maximumSignificantDigits: unit === "number" ? 6 : 3 };
  const number = unit === "id" ? String(value) : (value / step).toLocaleString("en", digits);
  return name ? `${number}${name === "%" ? "" : "\u00a0"}${name}` : number;
}

function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

// A program's own metrics and its timers are the only ones that are not in the table.
function metricUnit(specs, name) {
  if (name.startsWith("own.")) return "number";
  return specs[name] ? specs[name].unit : name.endsWith("_ms") ? "ms" : "count";
}

function metricCaption(specs, name) {
  return specs[name] && specs[name].label ? `${name} (${specs[name].label})` : name;
}

function valueText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function textEnd(text, most) {
  return text.length > most ? `\u2026${text.slice(1 - Math.floor(most))}` : text;
}
