// The replay of a city, with its roads coloured by speed.

const MOST_CITY_SCALE = 40; // pixels a metre
const TROUBLE_SCALE = 4; // at which a collision or a gridlock is first shown
const POINTING_PX = 8;

class CityReplay extends CameraReplay {
  constructor() {
    super("The roads of the city, coloured by the speed of their cars", "Whole city",
      [["cars", "Cars", "Cars on the road and standing over time"],
        ["speed", "Speed", "Mean speed of the cars over time"]]);
    this.canvas.classList.add("city");
    this.backdrop = new CityBackdrop(() => this.draw());
    // With no cars to follow, a button does for the list of views.
    const whole = element("button", "Whole city");
    whole.addEventListener("click", () => this.look("map", this.camera));
    this.colouring = choice("Colours", [["speed", "Colour by speed"], ["worker", "Colour by worker"]], () => {
      this.legendWrite();
      this.draw();
    });
    this.view.remove();
    this.liveButton.before(whole, this.colouring);
    this.tip = Object.assign(element("div.tip"), { hidden: true });
    this.key = element("div");
    this.canvas.before(this.tip);
    this.canvas.after(this.key);
    this.countLegend = this.plots.cars.box.parentNode.appendChild(element("div"));
    this.canvas.addEventListener("pointermove", (event) => this.tap(event.buttons ? null : event));
    this.canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.tap(null));
  }

  dataRead(pageData) {
    const { road_ids: ids } = pageData.scene;
    this.ids = this.ids || ids && new TextDecoder().decode(bytesRead(ids)).split("\0");
    return new CityData(pageData, this.replay);
  }

  // The page opens at the busiest time, since a city is empty at first.
  viewsOffer() {
    const { frames, scene, start, end } = this.replay;
    this.colouring.hidden = scene.regions.length < 2;
    this.time = frames.reduce((most, frame) => (frame.onRoad > most.onRoad ? frame : most)).t;
    this.speed.value = this.isLive ? 1 : end - start > 3600 ? 64 : end - start > 600 ? 16 : 4;
  }

  wholeViewport() {
    return viewportFor(this.replay.map.box, LANE_M, this.canvas.clientWidth, this.canvas.clientHeight);
  }

  scaleRange() {
    return [this.wholeViewport().scale, MOST_CITY_SCALE];
  }

  // Once the whole city shows, the wheel goes on to scroll the page.
  wheelZooms({ ctrlKey, deltaY }) {
    return ctrlKey || deltaY < 0 || this.viewport.scale > this.wholeViewport().scale;
  }

  // A drag or a pinch may move the view several times before the screen is next drawn.
  look(view, camera) {
    Object.assign(this, { camera, pointer: null });
    this.view.value = view;
    this.viewportSettle();
    cancelAnimationFrame(this.lookRequest);
    this.lookRequest = requestAnimationFrame(() => this.draw());
  }

  // Picks the road under the pointer. Null picks none.
  tap(event) {
    if (!this.viewport || !event && !this.pointer) return;
    const { x, y, scale, width, height } = this.viewport;
    const road = event && this.roadNear(x + (event.offsetX - width / 2) / scale,
      y + (height / 2 - event.offsetY) / scale);
    this.pointer = road && { road, x: event.offsetX, y: event.offsetY };
    this.draw();
  }

  // As the roads are drawn, so that each way of a street can be picked from afar.
  roadNear(x, y) {
    const { replay: { map }, viewport } = this;
    let nearest = { m: POINTING_PX / viewport.scale + LANE_M / 2, road: null };
    for (const road of map.roadsAround({ x, y }, nearest.m, nearest.m)) {
      const { heading } = linePlace(road.shape, 0.5);
      const asideM = roadAsidePx(map, viewport, road) / viewport.scale;
      const m = least(road.lanes.map(({ shape }) =>
        lineDistance(shape, x - asideM * Math.sin(heading), y + asideM * Math.cos(heading))));
      if (m < nearest.m) nearest = { m, road };
    }
    return nearest.road;
  }

  workerOf({ index }) {
    return this.replay.scene.regions.reduce((found, first, worker) => (first <= index ? worker : found), 0);
  }

  tipWrite(frame) {
    const { tip, pointer, canvas, replay } = this;
    tip.hidden = !pointer;
    if (!pointer) return;
    const { road, x, y } = pointer;
    const { cars, share } = replay.traffic(frame, road);
    const speed = `${(share * road.limit).toFixed(1)}\u00a0m/s, ${Math.round(100 * share)}% of the limit`;
    refill(tip, this.ids && element("strong", this.ids[road.index]),
      element("div", !cars ? "No cars"
        : `${cars === MOST_ROAD_CARS ? "At least " : ""}${counted(cars, "car")} at ${speed}`),
      element("div.quiet", `${counted(road.laneCount, "lane")}, limit ${figure(road.limit, "mps")}`,
        !this.colouring.hidden && `, worker ${this.workerOf(road)}`));
    const left = Math.max(Math.min(x + 14, canvas.clientWidth - tip.offsetWidth), 0);
    tip.style.translate = `${left}px ${y > tip.offsetHeight + 14 ? y - tip.offsetHeight - 14 : y + 20}px`;
  }

  // As [label, colour].
  classes() {
    const { regions } = this.replay.scene;
    const percent = (index) => Math.round(100 * SPEED_CLASSES[index][0]);
    const range = (index) => (!index ? `under ${percent(1)}%`
      : `${percent(index)}${SPEED_CLASSES[index + 1] ? `\u2013${percent(index + 1)}%` : "% and over"}`);
    return this.colouring.value === "worker"
      ? regions.map((_, worker) => [`worker ${worker}`, DISTINCT[worker % DISTINCT.length]])
      : SPEED_CLASSES.map(([, colour], i) => [range(i), colour]);
  }

  sceneDraw() {
    const { canvas, replay, time, pointer } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (width <= 2 * SCENE_MARGIN_PX || height <= 2 * SCENE_MARGIN_PX) return;
    this.viewportSettle();
    const { viewport } = this;
    const pen = penFor(canvas, width, height);
    const frame = replay.frameNearest(time);
    const byWorker = this.colouring.value === "worker";
    this.backdrop.draw(pen, viewport, [byWorker || frame.t, themeColour("road")].join(), (ownPen) =>
      cityPaint(ownPen, replay.map, viewport, this.classes().map(([, colour]) => colour),
        (road) => (byWorker ? this.workerOf(road) : speedClassOf(replay.traffic(frame, road)))));
    if (pointer) roadsTint(pen, replay.map, viewport, [pointer.road], `${themeColour("ink")}40`, 6);
    if (viewport.scale >= CARS_FROM)
      cityCarsDraw(pen, viewport, replay.poses(time, ({ place, lengthM }, goneM) =>
        isInSight(viewport, [place, place], lengthM + 2 * goneM)));
    this.gridlocks.forEach((own) => ringDraw(pen, viewport, own, 25, "bad", time < own.t_s ? [4, 6] : []));
    this.contacts.forEach((contact) => starDraw(pen, toPixels(viewport, contact), time >= contact.t, 0.7));
    Object.assign(pen, { fillStyle: themeColour("card"), globalAlpha: 0.85 });
    pen.fillRect(0, height - 26, 140, 26);
    pen.globalAlpha = 1;
    scaleBarDraw(pen, viewport);
    this.tipWrite(frame);
  }

  legendWrite() {
    const bySpeed = this.colouring.value === "speed";
    const entries = [...this.classes(), ...(bySpeed ? [["no cars", themeColour("empty")]] : [])];
    refill(this.key, legend(entries.map(([label, colour]) => ({ label, colour }))));
    if (bySpeed) this.key.firstChild.prepend(element("span", "Mean speed, as a share of the limit:"));
  }

  // It also goes to the place.
  troubleMark(text, t, { x, y }) {
    const button = this.markMake(text, t);
    button.addEventListener("click", () =>
      this.look("free", { x, y, scale: Math.max(this.viewport.scale, TROUBLE_SCALE) }));
    return button;
  }

  carsNote(metrics) {
    const { frames, frameS, scene } = this.replay;
    const thinning = greatest(frames.map((frame) => frame.thinning));
    if (!scene.has_lanes)
      return "The city is too large for the page to hold its lanes, junctions and cars. ";
    return ["Zoom in for lanes and cars. ", metrics["v2v.expected"] > 0 && "Equipped cars are hollow. ",
      thinning > 0 && `At the busiest, there is room to draw only one car in ${figure(2 ** thinning)}, `
        + "but the colours and the charts count all. ",
      frameS > LONGEST_GLIDE_S ? "Cars jump from frame to frame. "
        : "Between frames, the places of cars are estimated. "];
  }

  captionWrite(report) {
    const { scene, frameS } = this.replay;
    const unmarked = report.metrics["fleet.collisions"] - this.contacts.length;
    this.gridlocks = ofFirstWorld(report, "gridlocks");
    const marks = [
      ...this.gridlocks.map((own) =>
        this.troubleMark(`Gridlock of ${counted(own.vehicle_count, "car")}`, own.t_s, own)),
      ...this.contacts.slice(0, 8).map((own) =>
        this.troubleMark(`Collision of cars ${own.other} and ${own.car}`, own.t, own))];
    this.legendWrite();
    refill(this.caption,
      element("p.quiet",
        "Drag, scroll, pinch or use the arrow keys, + and \u2212. Point at a road for its figures. ",
        frameS > 0 && `There is a frame each ${figure(frameS, "s")}. `,
        this.carsNote(report.metrics),
        scene.omitted_roads > 0 && `It leaves out ${counted(scene.omitted_roads, "minor road")}. `,
        scene.tolerance_m > 1 && `Bends are true to ${figure(scene.tolerance_m, "m")}. `,
        this.contacts.length > 0 && "Stars are collisions. ",
        unmarked > 0 && `The page lacks the place of ${counted(unmarked, "collision")}. `,
        this.gridlocks.length > 0 && "Rings are gridlocks."),
      marks.length > 0 && element("div.controls", marks));
  }

  plotsDraw() {
    const curve = (label, colour, key) =>
      line(label, colour, this.replay.frames.map((frame) => ({ x: frame.t, y: frame[key] })));
    const counts = [["on the road", MOVING_COLOUR, "onRoad"], ["standing", STANDING_COLOUR, "standing"]];
    this.plotFill("cars", counts.map((count) => curve(...count)),
      axis("cars", { min: 0, grace: "5%", ticks: { precision: 0, maxTicksLimit: 7 } }));
    refill(this.countLegend, legend(counts.map(([label, colour]) => ({ label, colour }))));
    this.plotFill("speed", [curve("mean", themeColour("ink"), "meanSpeed")],
      axis("mean speed (m/s)", { min: 0, ticks: { maxTicksLimit: 7 } }));
  }
}
