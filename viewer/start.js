// Shows the document that the page holds, and again whenever the theme changes.

addEventListener("DOMContentLoaded", () => {
  const main = document.querySelector("main");
  let page = JSON.parse(document.getElementById("document").textContent);
  let isLive = false;
  let report = null;
  const show = () => {
    chartsFollowTheme();
    if (page.view === "report") {
      report = report || new ReportView(main, page);
      report.show(page, isLive);
    } else if (page.view !== "live") {
      chartsDiscard(main);
      const views = { sweep: sweepShow, comparison: comparisonShow, calibration: calibrationShow };
      views[page.view](main, page);
    }
  };
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
  if (page.view !== "live") return show();
  refill(main, element("p.quiet", "Waiting for the run\u2026"));
  return liveFollow(main, (latest, goesOn) => {
    [page, isLive] = [latest, goesOn];
    show();
  });
});
