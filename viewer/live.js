// The report's view, renewed from the monitor until the run ends.

const POLL_MS = 500;

function documentFetch(name) {
  return fetch(name).then((answer) => answer.json()).catch(() => null);
}

// Calls `show` with each document, and whether more will come. The monitor answers end.json only when
// the run ends, so that reaches even a page that is too busy to ask just then.
async function liveFollow(main, show) {
  const trouble = element("p.verdict.warn");
  main.before(element("main", trouble));
  let [last, ending] = [null, null];
  const endAwait = async () => {
    last = await documentFetch("end.json");
    ending = null;
  };
  for (let isRunning = true; isRunning;) {
    const askedMs = performance.now(); // a large map's replay is slow to send, too
    const page = last || await documentFetch("live.json") || last;
    isRunning = !page || page.report.run.status === "running";
    if (page && isRunning) ending = ending || endAwait();
    trouble.textContent = page ? "" : "The run does not answer. This is its last known state.";
    trouble.parentNode.hidden = Boolean(page);
    if (page) show(page, isRunning);
    const restMs = Math.max(page ? POLL_MS : 4 * POLL_MS, 2 * (performance.now() - askedMs));
    await new Promise((resolve) => setTimeout(resolve, restMs));
  }
}
