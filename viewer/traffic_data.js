// The replay of the first world on a network: where each car was at any time, and what each light showed.
// The frames, of sim/recording/traffic_frame.h, are too many to unpack, so they are read as needed.

const [WAITING, DRIVING, STRAYING, ARRIVED] = [0, 1, 2, 3];
const LIGHTS = [null, "green", "amber", "red"];
const [FRAME_HEAD_BYTES, CAR_BYTES, ORDER_BYTES] = [4, 24, 8];

class TrafficData {
  // `map` and `walls` may be those of an earlier replay of the same run.
  constructor({ scene, replay_buffers }, { map = new RoadMap(scene), walls = new Walls(scene.walls) } = {}) {
    Object.assign(this, { scene, map, walls });
    this.buffers = replay_buffers.map(({ cars, frame_bytes: frameBytes, frames }) => {
      const view = bytesRead(frames);
      const ticks = Array.from({ length: view.byteLength / frameBytes },
        (_, frame) => view.getInt32(frame * frameBytes, true));
      return { cars, frameBytes, view, ticks };
    });
    this.cars = this.buffers.flatMap((buffer) => Array.from({ length: buffer.cars },
      (_, car) => ({ buffer, at: FRAME_HEAD_BYTES + car * CAR_BYTES, stretch: null })));
    const heard = this.buffers.filter(({ ticks }) => ticks.length);
    this.start = least(heard.map(({ ticks }) => ticks[0])) * scene.tick_s;
    this.end = heard.length ? least(heard.map(({ ticks }) => ticks[ticks.length - 1])) * scene.tick_s : NaN;
    this.ticksPerFrame = greatest(heard.map(({ ticks }) => ticks[1] - ticks[0] || 1));
  }

  // With the rounding of a time that is meant to be a tick's undone.
  tickAt(t) {
    const tick = t / this.scene.tick_s;
    return Math.abs(tick - Math.round(tick)) < 1e-6 ? Math.round(tick) : tick;
  }

  frame(car, index) {
    const { buffer: { view, frameBytes, ticks }, at: offset } = this.cars[car];
    const at = index * frameBytes + offset;
    const state = view.getUint32(at + 8, true) % 4;
    const hasArrived = state === ARRIVED;
    return {
      tick: ticks[index], state, waypoint: view.getUint32(at + 8, true) >>> 2,
      x: this.scene.origin[0] + view.getFloat32(at, true),
      y: this.scene.origin[1] + view.getFloat32(at + 4, true),
      mark: view.getUint16(at + 12, true), heading: view.getInt16(at + 14, true) * Math.PI / 32768,
      departed: state === WAITING ? Infinity : view.getInt32(at + 16, true),
      arrived: hasArrived ? view.getInt32(at + 20, true) : Infinity,
      speed: hasArrived ? NaN : view.getInt16(at + 20, true) * this.scene.speed_step,
      predecessor: hasArrived ? -1 : view.getInt16(at + 22, true),
    };
  }

  // Null if the replay lacks the car.
  frameLast(car) {
    const count = this.cars[car] ? this.cars[car].buffer.ticks.length : 0;
    return count ? this.frame(car, count - 1) : null;
  }

  // The part of the time from one frame to the next for which a car was on the road, and its way.
  stretch(car, index) {
    const from = this.frame(car, index);
    const to = this.frame(car, Math.min(index + 1, this.cars[car].buffer.ticks.length - 1));
    const distance = (to.mark - from.mark) & 0xffff;
    const way = from.state !== STRAYING && to.state !== STRAYING
      && this.map.way(from.waypoint, to.waypoint, distance);
    const stretch = { index, from, to, way, distance,
      begin: Math.max(from.tick, to.departed), end: Math.min(to.tick, to.arrived) };
    if (!way) return stretch;
    // How the car lies to its way at each end: ahead, to the left, and turned.
    const start = from.waypoint - way[0].first;
    const offsets = [[from, start], [to, start + distance]].map(([frame, s]) => {
      const { x, y, heading } = this.map.place(way, s);
      const [dx, dy, cos, sin] = [frame.x - x, frame.y - y, Math.cos(heading), Math.sin(heading)];
      return [dx * cos + dy * sin, dy * cos - dx * sin, angleWrap(frame.heading - heading)];
    });
    return { ...stretch, start, offsets };
  }

  placeOnWay({ way, start, distance, offsets: [first, last] }, share) {
    const { x, y, heading } = this.map.place(way, start + share * distance);
    const [ahead, left, yaw] = first.map((part, i) => part + share * (last[i] - part));
    const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
    return { x: x + ahead * cos - left * sin, y: y + ahead * sin + left * cos, heading: heading + yaw };
  }

  // A curve between two poses. A car that has driven too far on the roads for its way to be found
  // jumps instead, since any curve would go through the houses.
  placeOffWay({ from, to, distance }, share) {
    const reverses = distance >= 0x8000;
    if (from.state !== STRAYING && to.state !== STRAYING && !reverses) return share < 0.5 ? from : to;
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    const bend = ({ heading }) => clamp(Math.tan(heading - Math.atan2(dy, dx)), -1, 1);
    const left = share * (1 - share) * (bend(from) * (1 - share) - bend(to) * share);
    return { x: from.x + share * dx - left * dy, y: from.y + share * dy + left * dx,
      heading: from.heading + share * angleWrap(to.heading - from.heading) };
  }

  // Null for a car that is not on the road, or that the replay lacks.
  pose(car, t) {
    const own = this.cars[car];
    if (!own || !own.buffer.ticks.length) return null;
    const tick = this.tickAt(t);
    const index = stretchOf(own.buffer.ticks, (value) => value, tick);
    if (!own.stretch || own.stretch.index !== index) own.stretch = this.stretch(car, index);
    const { from, to, way, distance, begin, end } = own.stretch;
    if (tick < to.departed || tick >= to.arrived) return null;
    const share = end > begin ? clamp((tick - begin) / (end - begin), 0, 1) : 1;
    const wholeM = way ? distance * this.scene.spacing_m : Math.hypot(to.x - from.x, to.y - from.y);
    const mean = wholeM / ((end - begin) * this.scene.tick_s);
    // The frames do not have a car's speed as it enters or leaves, but the mean tells of it.
    const given = [from.state === WAITING ? NaN : from.speed, to.speed];
    const [first, last] = given.map((speed, i) => (!Number.isNaN(speed) ? speed
      : Number.isNaN(given[1 - i]) ? mean : Math.max(2 * mean - given[1 - i], 0)));
    const gone = eased(share, Math.abs(first) / mean, Math.abs(last) / mean);
    const { x, y, heading } = way ? this.placeOnWay(own.stretch, gone) : this.placeOffWay(own.stretch, gone);
    const isLinked = share === 0 || share === 1 || from.predecessor === to.predecessor;
    return { x, y, heading, speed: share === 1 ? to.speed : first + share * (last - first),
      predecessor: isLinked ? (share === 1 ? to : from).predecessor : -1 };
  }

  // What a program had set at that tick, as an index into LIGHTS.
  order(light, tick) {
    const { cars, frameBytes, view, ticks } = this.buffers[0];
    const offset = FRAME_HEAD_BYTES + cars * CAR_BYTES + light * ORDER_BYTES;
    if (!ticks.length) return 0;
    const index = stretchOf(ticks, (value) => value, tick);
    const [from, to] = [index, Math.min(index + 1, ticks.length - 1)].map((i) => i * frameBytes + offset);
    return view.getInt32(tick >= view.getInt32(to + 4, true) ? to : from, true);
  }

  // The colour of one of the map's lights, as qf_light gives it.
  light({ index, junction: { phases, green, amber }, phase }, t) {
    const tick = Math.floor(this.tickAt(t));
    const period = green + amber;
    return LIGHTS[this.order(index, tick)]
      || (Math.floor(tick / period) % phases !== phase ? "red" : tick % period < green ? "green" : "amber");
  }

  // Those that the report lists for this world, each on its wall, or halfway between such of its cars as
  // are replayed.
  contacts(listed) {
    return listed.flatMap(({ t_s: t, vehicle: car, other, kind }) => {
      const poses = [car, other].map((each) => this.pose(each, Math.min(t, this.end))).filter(Boolean);
      if (kind === "wall")
        return poses.map((pose) => ({ t, car, isWall: true, ...this.walls.touch(pose, this.scene) }));
      const mean = (key) => poses.reduce((sum, pose) => sum + pose[key], 0) / poses.length;
      return poses.length ? [{ t, car, other, x: mean("x"), y: mean("y") }] : [];
    });
  }

  // For each frame: the time, and how many cars are on the road, stand, or have arrived, and the
  // mean speed of those on the road. Workers may have thinned unequally, so these are the frames
  // that all have.
  census() {
    const rows = new Map();
    for (const { cars, frameBytes, view, ticks } of this.buffers) {
      ticks.forEach((tick, index) => {
        const row = rows.get(tick) || { tick, buffers: 0, onRoad: 0, standing: 0, arrived: 0, speeds: 0 };
        const first = index * frameBytes + FRAME_HEAD_BYTES;
        for (let at = first; at < first + cars * CAR_BYTES; at += CAR_BYTES) {
          const state = view.getUint8(at + 8) % 4;
          row.arrived += state === ARRIVED;
          if (state !== DRIVING && state !== STRAYING) continue;
          const speed = Math.abs(view.getInt16(at + 20, true)) * this.scene.speed_step;
          row.onRoad++;
          row.standing += speed < this.scene.standing_speed;
          row.speeds += speed;
        }
        row.buffers++;
        rows.set(tick, row);
      });
    }
    return [...rows.values()].filter((row) => row.buffers === this.buffers.length)
      .map((row) => ({ ...row, t: row.tick * this.scene.tick_s, meanSpeed: row.speeds / row.onRoad }));
  }

  // {x, y} for a chart, with a y of NaN while the car is not on the road.
  speeds(car) {
    return this.cars[car].buffer.ticks.map((tick, index) => {
      const { state, speed } = this.frame(car, index);
      return { x: tick * this.scene.tick_s, y: state === WAITING ? NaN : speed };
    });
  }
}
