// The scene, its controls, and the cars' charts, all on one time cursor. A subclass gives
// dataRead, viewsOffer, captionWrite, plotsDraw and sceneDraw. Its data has a `start` and an `end`
// in simulated time, and starts after 0 if the run went on from a checkpoint.

// The rows of one of a report's lists that are about the world that is replayed.
function ofFirstWorld(report, list) {
  return (report[list] || []).filter(({ world }) => world === report.run.first_world);
}

function worldCaption({ worlds, first_world: first }) {
  return worlds > 1 && `World ${first} of ${figure(worlds)}; --world K replays another. `;
}

class Replay {
  // `plots` are [name, title, description].
  constructor(description, views, plots) {
    this.time = 0;
    this.backdrop = new Backdrop();
    this.canvas = element("canvas.scene");
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", description);
    this.button = element("button", "Play");
    this.button.addEventListener("click", () => this.play(!this.playing));
    this.slider = Object.assign(element("input"), { type: "range", min: 0, value: 0 });
    this.slider.setAttribute("aria-label", "Time");
    this.slider.addEventListener("input", () => this.seek(Number(this.slider.value)));
    this.clock = element("output");
    const speeds = [0.25, 1, 4, 16, 64, 256].map((speed) => [speed, `${speed}\u00d7`]);
    this.speed = Object.assign(choice("Speed", speeds, () => { this.following = false; }), { value: 1 });
    this.view = choice("View", views, () => this.draw());
    this.liveButton = element("button", "Live");
    this.liveButton.addEventListener("click", () => this.follow());
    this.caption = element("div");
    this.beginning = element("p.quiet");
    this.plots = Object.fromEntries(plots.map(([name, , text]) => [name, this.plotMake(text)]));
    const { button, slider, clock, speed, view, liveButton } = this;
    this.box = element("div.stack",
      card(null, this.canvas, element("div.controls", button, slider, clock, speed, view, liveButton),
        this.caption, this.beginning),
      plots.map(([name, title]) => card(title, this.plots[name].box)));
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.canvas);
  }

  plotMake(description) {
    const plot = new Plot(description, 200);
    plot.cursor = plot.box.appendChild(element("div.cursor"));
    const scrub = (event) => event.buttons
      && this.seek(plot.chart.scales.x.getValueForPixel(event.offsetX));
    plot.canvas.addEventListener("pointerdown", scrub);
    plot.canvas.addEventListener("pointermove", scrub);
    return plot;
  }

  show({ page_data, report }, isLive) {
    const replay = page_data && this.dataRead(page_data);
    this.box.hidden = !(replay && replay.end >= 0);
    if (this.box.hidden) return;
    const isFirst = !this.replay;
    // Enough replay stays in hand to play on until more comes.
    this.lagS = 0.5 + (isFirst ? 0.5 : 1.5 * (performance.now() - this.shownMs) / 1000);
    this.shownMs = performance.now();
    const listed = ofFirstWorld(report, "contacts");
    const replayed = listed.filter(({ t_s: t }) => t > replay.start - replay.scene.tick_s / 2);
    Object.assign(this, { replay, isLive, contacts: replay.contacts(replayed) });
    this.time = this.timeNearest(this.time); // a recovery moves both ends
    this.pace = report.metrics["throughput.realtime_factor"] || 1;
    Object.assign(this.slider, { min: replay.start, max: replay.end, step: replay.scene.tick_s });
    this.liveButton.hidden = !isLive;
    if (isFirst) this.viewsOffer();
    this.captionWrite(report);
    this.beginningWrite(report, replayed.length < listed.length);
    this.plotsDraw();
    if (isFirst && isLive) this.follow();
    this.draw();
  }

  beginningWrite({ run }, lacksContacts) {
    const why = run.recoveries?.length ? "last recovered" : "was resumed";
    this.beginning.hidden = !this.replay.start;
    refill(this.beginning,
      `The replay begins at ${this.replay.start.toFixed(2)} s, after the run ${why} from a checkpoint. `,
      lacksContacts && element("span.bad", "Cars collided before that: see the earliest contacts, below."));
  }

  // A button that goes to the time of some trouble. A gridlock may be older than the replay.
  markMake(text, t) {
    const word = t < this.replay.start - this.replay.scene.tick_s / 2 ? "since" : "at";
    const button = element("button.bad", `${text} ${word} ${t.toFixed(2)} s`);
    button.addEventListener("click", () => this.seek(t));
    return button;
  }

  // All have an axis of one width, so that their times line up.
  plotFill(name, lines, y) {
    const { start: min, end, scene } = this.replay;
    const max = Math.max(end, min + scene.tick_s);
    const x = axis("simulated time (s)", { min, max, ticks: { includeBounds: false } });
    this.plots[name].draw(lines, x, { ...y, afterFit: (scale) => { scale.width = 72; } });
  }

  draw() {
    if (!this.replay || this.box.hidden) return;
    this.sceneDraw();
    this.slider.value = this.time;
    this.clock.textContent = `${this.time.toFixed(2)} of ${this.replay.end.toFixed(2)} s`;
    for (const { chart, cursor } of Object.values(this.plots)) {
      const { top, height } = chart.chartArea;
      const left = chart.scales.x.getPixelForValue(this.time);
      Object.assign(cursor.style, { left: `${left}px`, top: `${top}px`, height: `${height}px` });
    }
  }

  timeNearest(time) {
    return clamp(time, this.replay.start, this.replay.end);
  }

  seek(time) {
    this.following = false;
    this.time = this.timeNearest(time);
    this.draw();
  }

  follow() {
    this.play(true);
    this.following = true;
  }

  play(playing) {
    if (playing && !this.isLive && this.time >= this.replay.end) this.time = this.replay.start;
    Object.assign(this, { playing, following: false, playedMs: performance.now() });
    this.button.textContent = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.request);
    if (playing) this.advance();
  }

  advance() {
    const passedS = (performance.now() - this.playedMs) / 1000;
    const { end } = this.replay;
    this.playedMs = performance.now();
    this.time = Math.min(this.time + passedS * (this.following ? this.pace : this.speed.value), end);
    if (this.following) this.time = Math.max(this.time, end - this.lagS * this.pace);
    this.draw();
    if (this.time >= end && !this.isLive) this.play(false);
    else this.request = requestAnimationFrame(() => this.advance());
  }
}
