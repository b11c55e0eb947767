// A flame graph of folded stacks, with callers on top. A click widens a function.

const FLAME_ROW_PX = 20;

function flameTree(stacks) {
  const root = { name: "all", samples: 0, callees: new Map() };
  for (const [stack, samples] of Object.entries(stacks)) {
    let node = root;
    root.samples += samples;
    for (const name of stack.split(";")) {
      if (!node.callees.has(name))
        node.callees.set(name, { name, samples: 0, callees: new Map(), caller: node });
      node = node.callees.get(name);
      node.samples += samples;
    }
  }
  return root;
}

function flameGraph(stacks) {
  const root = flameTree(stacks);
  const graph = element("div.flame");
  const draw = (widened) => {
    let rows = 0;
    const bar = (node, row, left, width) => {
      const made = graph.appendChild(element("div", node.name));
      const share = 100 * node.samples / root.samples;
      made.title = `${node.name}: ${counted(node.samples, "sample")}, ${figure(share, "percent")}`;
      const hue = 28 + [...node.name].reduce((sum, c) => sum + c.charCodeAt(0), 0) % 24;
      Object.assign(made.style, {
        top: `${row * FLAME_ROW_PX}px`, left: `${100 * left}%`, width: `${100 * width}%`,
        background: `hsl(${hue} 85% 68%)`,
      });
      made.addEventListener("click", () => draw(node));
      rows = Math.max(rows, row + 1);
    };
    const descend = (node, row, left) => {
      if (node.samples < widened.samples / 1000) return;
      bar(node, row, left, node.samples / widened.samples);
      [...node.callees.values()].sort((a, b) => b.samples - a.samples).reduce((from, callee) => {
        descend(callee, row + 1, from);
        return from + callee.samples / widened.samples;
      }, left);
    };
    const callers = [];
    for (let node = widened.caller; node; node = node.caller) callers.unshift(node);
    graph.replaceChildren();
    callers.forEach((node, row) => bar(node, row, 0, 1));
    descend(widened, callers.length, 0);
    graph.style.height = `${rows * FLAME_ROW_PX}px`;
  };
  if (root.samples) draw(root);
  return card("Flame graph of the workers", graph, element("p.quiet",
    `${counted(root.samples, "sample")} of CPU time. Callers are above; click one to widen it.`));
}
