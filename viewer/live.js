// The report's view, renewed from the monitor until the run ends.

const POLL_MS = 500;

// Calls `show` with each document, and whether more will come.
async function liveFollow(main, show) {
  const trouble = element("p.verdict.warn");
  main.before(element("main", trouble));
  for (let isRunning = true; isRunning;) {
    const page = await fetch("live.json").then((answer) => answer.json()).catch(() => null);
    trouble.textContent = page ? "" : "The run does not answer. This is its last known state.";
    trouble.parentNode.hidden = Boolean(page);
    isRunning = !page || page.report.run.status === "running";
    if (page) show(page, isRunning);
    await new Promise((resolve) => setTimeout(resolve, page ? POLL_MS : 4 * POLL_MS));
  }
}
