// The scene, its controls, and the cars' charts, all on one time cursor.

const MOST_CHART_FRAMES = 8200; // over all cars; more would make a live page slow
const LEAST_CAR_PX = 14; // a route on which cars would be smaller starts by following them

class Replay {
  constructor() {
    this.time = 0;
    this.canvas = element("canvas.scene");
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", "The route and the cars of world 0");
    this.button = element("button", "Play");
    this.button.addEventListener("click", () => this.play(!this.playing));
    this.slider = Object.assign(element("input"), { type: "range", min: 0, value: 0 });
    this.slider.setAttribute("aria-label", "Time");
    this.slider.addEventListener("input", () => this.seek(Number(this.slider.value)));
    this.clock = element("output");
    const speeds = [0.25, 1, 4, 16, 64, 256].map((speed) => [speed, `${speed}\u00d7`]);
    this.speed = Object.assign(choice("Speed", speeds, () => { this.following = false; }), { value: 1 });
    this.view = choice("View", [["route", "Whole route"], ["platoon", "Follow the cars"]],
      () => this.draw());
    this.liveButton = element("button", "Live");
    this.liveButton.addEventListener("click", () => this.follow());
    this.caption = element("div");
    this.plots = { speed: this.plotMake("Speed"), error: this.plotMake("Gap error") };
    const { button, slider, clock, speed, view, liveButton } = this;
    this.box = element("div.stack",
      card(null, this.canvas, element("div.controls", button, slider, clock, speed, view, liveButton),
        this.caption),
      card("Speed", this.plots.speed.box),
      card("Gap error", this.plots.error.box));
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.canvas);
  }

  plotMake(title) {
    const plot = new Plot(`${title} of each car over time`, 200);
    plot.cursor = plot.box.appendChild(element("div.cursor"));
    const scrub = (event) => event.buttons
      && this.seek(plot.chart.scales.x.getValueForPixel(event.offsetX));
    plot.canvas.addEventListener("pointerdown", scrub);
    plot.canvas.addEventListener("pointermove", scrub);
    return plot;
  }

  show({ page_data, report }, isLive) {
    const replay = page_data && new ReplayData(page_data);
    this.box.hidden = !(replay && replay.end >= 0);
    if (this.box.hidden) return;
    const isFirst = !this.replay;
    // Enough replay stays in hand to play on until more comes.
    this.lagS = 0.5 + (isFirst ? 0.5 : 1.5 * (performance.now() - this.shownMs) / 1000);
    this.shownMs = performance.now();
    Object.assign(this, { replay, isLive, contacts: replay.contacts(report.contacts) });
    this.pace = report.metrics["throughput.realtime_factor"] || 1;
    Object.assign(this.slider, { max: replay.end, step: replay.scene.tick_s });
    this.liveButton.hidden = !isLive;
    if (isFirst) this.viewsOffer();
    this.captionWrite(report);
    this.plotDraw("speed", "speed (m/s)", null);
    this.plotDraw("error", "gap error", "m");
    if (isFirst && isLive) this.follow();
    this.draw();
  }

  viewsOffer() {
    const { replay, canvas } = this;
    replay.cars.forEach((_, car) => this.view.add(new Option(`Follow car ${car}`, car)));
    const ys = replay.scene.route.map(([, , y]) => y);
    canvas.classList.toggle("flat", greatest(ys) - least(ys) < replay.scene.length_m);
    const viewport = routeViewport(replay, canvas.clientWidth, canvas.clientHeight);
    this.view.value = viewport.scale * replay.scene.length_m < LEAST_CAR_PX ? "platoon" : "route";
  }

  captionWrite({ run, contacts }) {
    const { cars, ticksPerFrame, scene } = this.replay;
    const hasUnseen = contacts.some((contact) => contact.world === 0 && contact.vehicle >= cars.length);
    const marks = this.contacts.slice(0, 8).map((contact) => {
      const button = element("button.bad", `Collision of car ${contact.car} at ${contact.t.toFixed(2)} s`);
      button.addEventListener("click", () => this.seek(contact.t));
      return button;
    });
    refill(this.caption,
      legend(cars.map((_, car) => ({ label: `car ${car}`, colour: seriesColour(car, cars.length) }))),
      element("p.quiet",
        run.worlds > 1 && `World 0 of ${figure(run.worlds)}. `,
        cars.length < run.vehicles && `The first ${cars.length} of ${figure(run.vehicles)} cars. `,
        hasUnseen && element("span.bad", "Later cars collided: see the earliest contacts, below. "),
        scene.senders.some((senders) => senders.length)
          && "Arcs are radio links, up to four a car; a dashed one is losing beacons. ",
        marks.length > 0 && "Stars are collisions. ",
        ticksPerFrame > 1 && `Thinned to a frame each ${figure(ticksPerFrame * scene.tick_s, "s")}: `
          + "the charts keep peaks, but places between frames are interpolated."),
      marks.length > 0 && element("div.controls", marks));
  }

  plotDraw(field, title, unit) {
    const { replay } = this;
    const group = Math.ceil(replay.cars.flat().length / MOST_CHART_FRAMES);
    const traces = replay.cars.map((_, car) => replay.trace(car, field, group));
    this.plots[field].box.parentNode.hidden = !traces.some((points) => points.length);
    const [y, step] = measuredAxis(title, unit, traces.flat().map((point) => point.y),
      { afterFit: (scale) => { scale.width = 72; } }); // so that the two time axes line up
    Object.assign(y, { suggestedMin: 0, suggestedMax: 1e-3 / step }); // rounding is not worth a chart
    const lines = traces.map((points, car) => line(`car ${car}`, seriesColour(car, traces.length),
      points.map((point) => ({ x: point.x, y: point.y / step })), { parsing: false }));
    const marks = this.contacts.filter(({ car }) => traces[car].length).map(({ t, car }) => {
      const near = traces[car][stretchOf(traces[car], (point) => point.x, t)];
      return { x: t, y: near.y / step, note: `collision of car ${car} at ${t.toFixed(2)} s` };
    });
    const colour = themeColour("bad");
    lines.unshift({ data: marks, pointStyle: "star", pointRadius: 8, borderWidth: 2, borderColor: colour });
    const max = Math.max(replay.end, replay.scene.tick_s);
    const x = axis("simulated time (s)", { min: 0, max, ticks: { includeBounds: false } });
    this.plots[field].draw(lines, x, y);
  }

  draw() {
    if (!this.replay || this.box.hidden) return;
    sceneDraw(this.canvas, this.replay, this.contacts, this.time, this.view.value);
    this.slider.value = this.time;
    this.clock.textContent = `${this.time.toFixed(2)} of ${this.replay.end.toFixed(2)} s`;
    for (const { chart, cursor } of Object.values(this.plots)) {
      const { top, height } = chart.chartArea;
      const left = chart.scales.x.getPixelForValue(this.time);
      Object.assign(cursor.style, { left: `${left}px`, top: `${top}px`, height: `${height}px` });
    }
  }

  seek(time) {
    this.following = false;
    this.time = Math.min(Math.max(time, 0), this.replay.end);
    this.draw();
  }

  follow() {
    this.play(true);
    this.following = true;
  }

  play(playing) {
    if (playing && !this.isLive && this.time >= this.replay.end) this.time = 0;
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
