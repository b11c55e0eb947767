// Flame graphs of folded stacks, with callers on top. A click widens a function.

const FLAME_ROW_PX = 20;
const WAITING_FRAME = "[waiting]";

// A node has its `seconds` in each of the `sides`, which are {stack: seconds}. It is as wide as the
// longest of those for each stack, so that what a change has removed can be seen too.
function flameTree(sides, withWaiting) {
  const made = (name, caller) =>
    ({ name, caller, width: 0, seconds: sides.map(() => 0), callees: new Map() });
  const root = made("all");
  for (const stack of new Set(sides.flatMap(Object.keys))) {
    if (!withWaiting && stack.endsWith(WAITING_FRAME)) continue;
    const seconds = sides.map((side) => Number(side[stack]) || 0);
    let node = root;
    for (const name of stack.split(";")) {
      if (!node.callees.has(name)) node.callees.set(name, made(name, node));
      node = node.callees.get(name);
    }
    for (; node; node = node.caller) {
      node.width += Math.max(...seconds);
      node.seconds = node.seconds.map((sum, side) => sum + seconds[side]);
    }
  }
  return root;
}

// `look` gives a node's [colour, words], from it and the root.
function flameDraw(graph, root, widened, look) {
  let rows = 0;
  const bar = (node, row, left, width) => {
    const made = graph.appendChild(element("div", node.name));
    const [background, words] = look(node, root);
    made.title = `${node.name}: ${words}`;
    Object.assign(made.style,
      { top: `${row * FLAME_ROW_PX}px`, left: `${100 * left}%`, width: `${100 * width}%`, background });
    made.addEventListener("click", () => flameDraw(graph, root, node, look));
    rows = Math.max(rows, row + 1);
  };
  const descend = (node, row, left) => {
    if (!node.width || node.width < widened.width / 1000) return;
    bar(node, row, left, node.width / widened.width);
    [...node.callees.values()].sort((a, b) => b.width - a.width).reduce((from, callee) => {
      descend(callee, row + 1, from);
      return from + callee.width / widened.width;
    }, left);
  };
  const callers = [];
  for (let node = widened.caller; node; node = node.caller) callers.unshift(node);
  graph.replaceChildren();
  callers.forEach((node, row) => bar(node, row, 0, 1));
  descend(widened, callers.length, 0);
  graph.style.height = `${rows * FLAME_ROW_PX}px`;
}

function flameCard(title, sides, look, remark) {
  const graph = element("div.flame");
  const shown = choice("Which time to show", [["all", "On the CPU and waiting"], ["cpu", "On the CPU alone"]],
    () => draw());
  const draw = () => {
    const root = flameTree(sides, shown.value === "all");
    flameDraw(graph, root, root, look);
  };
  draw();
  const waits = sides.some((side) => Object.keys(side).some((stack) => stack.endsWith(WAITING_FRAME)));
  return card(title, waits && element("p", shown), graph,
    element("p.quiet", `${remark} Callers are above; click one to widen it.`));
}

// Of an entry of the report's `flame_graphs`.
function flameGraph({ name, pid, cpu_s: cpuSeconds, stacks }) {
  const look = (node, root) => {
    const hue = 28 + [...node.name].reduce((sum, c) => sum + c.charCodeAt(0), 0) % 24;
    return [node.name === WAITING_FRAME ? "hsl(210 45% 80%)" : `hsl(${hue} 85% 68%)`,
      `${figure(node.width, "s")}, ${figure(100 * node.width / root.width, "percent")}`];
  };
  return flameCard(`Flame graph of ${name}${pid === null ? "" : ` (pid ${pid})`}`, [stacks], look,
    `${figure(cpuSeconds, "s")} on the CPU, over all its threads.`);
}

function differentialFlameGraph(base, changed) {
  const look = ({ seconds: [before, after] }, root) => {
    // A thin bar that has doubled is mostly chance, so its colour is kept pale.
    const strength = Math.abs(after - before) / Math.max(before, after, root.width / 20);
    return [`hsl(${after > before ? 4 : 212} ${85 * Math.min(4 * strength, 1)}% ${88 - 24 * strength}%)`,
      `${figure(before, "s")} \u2192 ${figure(after, "s")}`];
  };
  return flameCard("Differential flame graph", [base, changed], look,
    "A mean run, over all processes. Red takes longer than in the base, and blue less.");
}
