// The replay of traffic on a network, with a view that can be moved and can follow a car.

const FOLLOWED_CAR_PX = 56; // its length, when the view begins to follow it
const MOST_CAR_PX = 300;

class TrafficReplay extends CameraReplay {
  constructor() {
    super("The map and the cars of one world", "Whole map",
      [["cars", "Cars", "Cars on the road, standing and arrived over time"],
        ["speed", "Speed", "Speed of the cars over time"]]);
    this.view.addEventListener("change", () => this.viewChoose(this.view.value));
    this.countLegend = this.plots.cars.box.parentNode.appendChild(element("div"));
  }

  tap({ offsetX, offsetY }) {
    const distancesPx = this.poses.map((pose) => {
      const [x, y] = pose ? toPixels(this.viewport, pose) : [Infinity, Infinity];
      return Math.hypot(x - offsetX, y - offsetY);
    });
    const nearestPx = least(distancesPx);
    if (nearestPx <= Math.max(this.replay.scene.length_m * this.viewport.scale / 2, 6))
      this.viewChoose(distancesPx.indexOf(nearestPx));
  }

  viewChoose(view) {
    const scale = Math.max(this.viewport.scale, FOLLOWED_CAR_PX / this.replay.scene.length_m);
    this.look(view, { ...this.viewport, scale });
  }

  scaleRange() {
    return [this.wholeViewport().scale / 4, MOST_CAR_PX / this.replay.scene.length_m];
  }

  dataRead(pageData) {
    return new TrafficData(pageData, this.replay);
  }

  viewsOffer() {
    this.view.append(...this.replay.cars.map((_, car) => new Option(`Follow car ${car}`, car)));
  }

  // It has room for a car that a program has driven off the map.
  wholeViewport() {
    const { map, scene, walls } = this.replay;
    const strays = this.poses.filter((pose) => pose && [0, 1].some((end) =>
      ["x", "y"].some((key) => (pose[key] - map.box[end][key]) * (end ? 1 : -1) > scene.width_m)));
    return viewportFor([...map.box, ...walls.box, ...strays], scene.width_m, this.canvas.clientWidth,
      this.canvas.clientHeight);
  }

  sceneDraw() {
    const { canvas, replay, time } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (width <= 2 * SCENE_MARGIN_PX || height <= 2 * SCENE_MARGIN_PX) return;
    this.poses = replay.cars.map((_, car) => replay.pose(car, time));
    const followed = this.poses[this.view.value];
    if (followed && this.camera) Object.assign(this.camera, { x: followed.x, y: followed.y });
    this.viewportSettle();
    const pen = penFor(canvas, width, height);
    this.backdrop.draw(pen, this.viewport, (ownPen) => {
      mapDraw(ownPen, replay.map, this.viewport);
      replay.walls.draw(ownPen, this.viewport);
    });
    trafficDraw(pen, replay, this.viewport, this.poses, this, time);
    if (followed) ringDraw(pen, this.viewport, followed, 0.7 * replay.scene.length_m, "quiet", []);
  }

  legendMake() {
    const { cars, map } = this.replay;
    const rules = Object.entries(RULE_TINTS).flatMap(([rule, tint]) => {
      const count = map.junctions.filter((junction) => junction.rule === rule).length;
      return count ? [{ label: `${counted(count, "junction")}: ${rule}`, colour: `${tint}66` }] : [];
    });
    return legend([
      ...(cars.length <= MOST_COLOURED_CARS
        ? cars.map((_, car) => ({ label: `car ${car}`, colour: seriesColour(car, cars.length) }))
        : [{ label: "moving", colour: MOVING_COLOUR }, { label: "standing", colour: STANDING_COLOUR }]),
      ...rules]);
  }

  captionWrite(report) {
    const { run, metrics, contacts } = report;
    const { cars, map, ticksPerFrame, scene, walls } = this.replay;
    this.gridlocks = ofFirstWorld(report, "gridlocks");
    const marks = [
      ...this.gridlocks.map(({ vehicle_count: count, t_s: t }) =>
        this.markMake(`Gridlock of ${counted(count, "car")}`, t)),
      ...this.contacts.slice(0, 8).map(({ car, other, t, isWall }) =>
        this.markMake(`Collision of ${isWall ? `car ${car} and a wall` : `cars ${other} and ${car}`}`, t))];
    refill(this.caption, this.legendMake(),
      element("p.quiet",
        worldCaption(run),
        cars.length < run.vehicles && `The first ${figure(cars.length)} of ${figure(run.vehicles)} cars. `,
        "Drag the map to move it, or click a car to follow it. ",
        map.lights.length > 0 && "A green light is round, an amber one a triangle and a red one square. ",
        metrics["v2v.expected"] > 0 && "A line joins a car to the one that it follows in a platoon. ",
        this.contacts.length > 0 && "Stars are collisions. ",
        metrics["fleet.collisions"] > contacts.length
          && `Only the run's earliest ${contacts.length} collisions can be marked. `,
        this.gridlocks.length > 0 && "Rings are gridlocks. ",
        walls.note,
        ticksPerFrame > 1 && `Thinned to a frame each ${figure(ticksPerFrame * scene.tick_s, "s")}: `
          + "places between frames are interpolated along the roads."),
      marks.length > 0 && element("div.controls", marks));
  }

  plotsDraw() {
    const { replay } = this;
    const census = replay.census();
    const curve = (label, colour, key, more) =>
      line(label, colour, census.map((row) => ({ x: row.t, y: row[key] })), more);
    const counts = [["on the road", MOVING_COLOUR, "onRoad"], ["standing", STANDING_COLOUR, "standing"],
      ["arrived", DISTINCT[2], "arrived"]].filter(([, , key], i) => i < 2 || census.some((row) => row[key]));
    this.plotFill("cars", counts.map((count) => curve(...count, { stepped: true })),
      axis("cars", { min: 0, grace: "5%", ticks: { precision: 0, maxTicksLimit: 7 } }));
    refill(this.countLegend, legend(counts.map(([label, colour]) => ({ label, colour }))));
    const each = replay.cars.length > MOST_COLOURED_CARS ? [] : replay.cars.map((_, car) =>
      line(`car ${car}`, seriesColour(car, replay.cars.length), replay.speeds(car), { borderWidth: 1 }));
    this.plotFill("speed", [curve("mean", themeColour("ink"), "meanSpeed", { borderWidth: 2 }), ...each],
      axis(each.length ? "speed, mean in bold (m/s)" : "mean speed (m/s)",
        { suggestedMin: 0, ticks: { maxTicksLimit: 7 } }));
  }
}
