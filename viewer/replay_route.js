// The replay of a platoon on a route.

const MOST_CHART_FRAMES = 8200; // over all cars; more would make a live page slow
const LEAST_CAR_PX = 14; // a route on which cars would be smaller starts by following them

class RouteReplay extends Replay {
  constructor() {
    super("The route and the cars of one world", [["route", "Whole route"], ["platoon", "Follow the cars"]],
      [["speed", "Speed", "Speed of each car over time"],
        ["error", "Gap error", "Gap error of each car over time"]]);
  }

  dataRead(pageData) {
    return new ReplayData(pageData, this.replay && this.replay.walls);
  }

  sceneDraw() {
    this.canvasShape();
    routeSceneDraw(this.canvas, this.backdrop, this.replay, this.contacts, this.time, this.view.value);
  }

  canvasShape() {
    const { box: [low, high], scene } = this.replay;
    this.canvas.classList.toggle("flat", high.y - low.y < scene.length_m);
  }

  plotsDraw() {
    this.plotDraw("speed", "speed (m/s)", null);
    this.plotDraw("error", "gap error", "m");
  }

  viewsOffer() {
    const { replay, canvas } = this;
    replay.cars.forEach((_, car) => this.view.add(new Option(`Follow car ${car}`, car)));
    this.canvasShape();
    const viewport = routeViewport(replay, canvas.clientWidth, canvas.clientHeight);
    this.view.value = viewport.scale * replay.scene.length_m < LEAST_CAR_PX ? "platoon" : "route";
  }

  captionWrite(report) {
    const { run } = report;
    const { cars, ticksPerFrame, scene, walls } = this.replay;
    const hasUnseen = ofFirstWorld(report, "contacts").some((contact) => contact.vehicle >= cars.length);
    const marks = this.contacts.slice(0, 8).map(({ car, t, isWall }) =>
      this.markMake(`Collision of car ${car}${isWall ? " and a wall" : ""}`, t));
    refill(this.caption,
      legend(cars.map((_, car) => ({ label: `car ${car}`, colour: seriesColour(car, cars.length) }))),
      element("p.quiet",
        worldCaption(run),
        cars.length < run.vehicles && `The first ${cars.length} of ${figure(run.vehicles)} cars. `,
        hasUnseen && element("span.bad", "Later cars collided: see the earliest contacts, below. "),
        scene.senders.some((senders) => senders.length)
          && "Arcs are radio links, up to four a car; a dashed one is losing beacons. ",
        marks.length > 0 && "Stars are collisions. ",
        walls.note,
        ticksPerFrame > 1 && `Thinned to a frame each ${figure(ticksPerFrame * scene.tick_s, "s")}: `
          + "the charts keep peaks, but places between frames are interpolated."),
      marks.length > 0 && element("div.controls", marks));
  }

  plotDraw(field, title, unit) {
    const { replay } = this;
    const group = Math.ceil(replay.cars.flat().length / MOST_CHART_FRAMES);
    const traces = replay.cars.map((_, car) => replay.trace(car, field, group));
    this.plots[field].box.parentNode.hidden = !traces.some((points) => points.length);
    const [y, step] = measuredAxis(title, unit, traces.flat().map((point) => point.y));
    Object.assign(y, { suggestedMin: 0, suggestedMax: 1e-3 / step }); // rounding is not worth a chart
    const lines = traces.map((points, car) => line(`car ${car}`, seriesColour(car, traces.length),
      points.map((point) => ({ x: point.x, y: point.y / step })), { parsing: false }));
    const charted = this.contacts.filter(({ car, isWall }) =>
      traces[car].length && (field === "speed" || !isWall));
    const marks = charted.map(({ t, car }) => {
      const near = traces[car][stretchOf(traces[car], (point) => point.x, t)];
      return { x: t, y: near.y / step, note: `collision of car ${car} at ${t.toFixed(2)} s` };
    });
    const colour = themeColour("bad");
    lines.unshift({ data: marks, pointStyle: "star", pointRadius: 8, borderWidth: 2, borderColor: colour });
    this.plotFill(field, lines, y);
  }
}
