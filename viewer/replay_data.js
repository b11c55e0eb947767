// The replay of the first world on a route: where each car was at any time, and what its radio lost.

const ON_ROUTE_M = 0.15;

// A Frame of monitor/collect/replay_buffer.h.
const FRAME_BYTES = 64;
function frameRead(view, at, tickS) {
  const float = (offset) => view.getFloat32(at + offset, true);
  const tick = view.getInt32(at + 8, true);
  return {
    s: view.getFloat64(at, true), tick, t: tick * tickS, cross: float(12), heading: float(16),
    dropped: [20, 24, 28, 32].map((offset) => view.getUint32(at + offset, true)),
    gap: float(36), speed: [float(40), float(44)], error: [float(48), float(52)],
    fromStart: [float(56), float(60)],
  };
}

function bytesRead(base64) {
  if (Uint8Array.fromBase64) return new DataView(Uint8Array.fromBase64(base64).buffer);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new DataView(bytes.buffer);
}

class ReplayData {
  // `walls` may be those of an earlier replay of the same run.
  constructor({ scene, replay_buffers }, walls = new Walls(scene.walls)) {
    Object.assign(this, { scene, walls });
    this.cars = replay_buffers.flatMap((buffer) => {
      const view = bytesRead(buffer.frames);
      const length = view.byteLength / FRAME_BYTES / buffer.cars;
      return Array.from({ length: buffer.cars }, (_, car) => Array.from({ length }, (__, frame) =>
        frameRead(view, (frame * buffer.cars + car) * FRAME_BYTES, scene.tick_s)));
    });
    const replayed = this.cars.filter((frames) => frames.length);
    this.start = least(replayed.map((frames) => frames[0].t));
    this.end = replayed.length ? least(replayed.map((frames) => frames[frames.length - 1].t)) : NaN;
    this.ticksPerFrame = replayed.length && replayed[0][1] ? replayed[0][1].tick - replayed[0][0].tick : 1;
    const strays = replayed.flat().filter((frame) => this.isAstray(frame));
    this.box = boxAround([...scene.route.map(([, x, y]) => ({ x, y })), ...walls.box,
      ...strays.map((frame) => this.point(frame))]);
  }

  isAstray({ s, cross }) {
    const { route, closed } = this.scene;
    return Math.abs(cross) > ON_ROUTE_M || !closed && (s < 0 || s > route[route.length - 1][0]);
  }

  point({ fromStart: [x, y] }) {
    const [, startX, startY] = this.scene.route[0];
    return { x: startX + x, y: startY + y };
  }

  // `cross` is to the left of the route.
  place(s, cross) {
    const { route, closed } = this.scene;
    const length = route[route.length - 1][0];
    const along = closed ? ((s % length) + length) % length : s;
    const index = stretchOf(route, (point) => point[0], along);
    const [[s0, x0, y0], [s1, x1, y1]] = route.slice(index, index + 2);
    const share = (along - s0) / (s1 - s0);
    const heading = Math.atan2(y1 - y0, x1 - x0);
    return {
      x: x0 + share * (x1 - x0) - cross * Math.sin(heading),
      y: y0 + share * (y1 - y0) + cross * Math.cos(heading),
      heading,
    };
  }

  // Between frames a car follows the route, however far apart they are. One that is off the route goes
  // straight, unless that would cut a corner that it most likely drove round.
  goesStraight(from, to) {
    const stepM = Math.hypot(...from.fromStart.map((start, i) => to.fromStart[i] - start));
    return (this.isAstray(from) || this.isAstray(to)) && (stepM < 2 * this.scene.length_m
      || Math.max(Math.abs(from.cross), Math.abs(to.cross)) > 5 * this.scene.width_m);
  }

  // Null if the replay lacks the car.
  pose(car, t) {
    const frames = this.cars[car];
    if (!frames || !frames.length) return null;
    const index = stretchOf(frames, (frame) => frame.t, t);
    const [from, to = from] = frames.slice(index, index + 2);
    const share = clamp((t - from.t) / (to.t - from.t), 0, 1) || 0;
    const mix = (of) => of(from) + share * (of(to) - of(from));
    const losses = to.dropped.map((count, link) =>
      (count - from.dropped[link]) / (to.tick - from.tick) || 0);
    if (this.goesStraight(from, to))
      return { x: mix((frame) => this.point(frame).x), y: mix((frame) => this.point(frame).y),
        heading: from.heading + share * angleWrap(to.heading - from.heading), losses };
    const yaw = (frame) => angleWrap(frame.heading - this.place(frame.s, 0).heading);
    const place = this.place(mix((frame) => frame.s), mix((frame) => frame.cross));
    return { ...place, heading: place.heading + mix(yaw), losses };
  }

  // Those that the report lists for this world, and any other closing of a gap that the replay shows.
  contacts(listed) {
    const found = listed.filter((contact) => this.pose(contact.vehicle, this.start))
      .map((contact) => ({ t: contact.t_s, car: contact.vehicle, isWall: contact.kind === "wall" }));
    this.cars.forEach((frames, car) => frames.forEach((frame, i) => {
      // A gap that is closed at a checkpoint may have been so for long.
      const before = frames[i - 1] || (frame.tick ? frame : { t: -1, gap: 1 });
      const known = (contact) => contact.car === car && !contact.isWall && contact.t > before.t
        && contact.t <= frame.t + this.scene.tick_s / 2;
      if (frame.gap <= 0 && !(before.gap <= 0) && !found.some(known)) found.push({ t: frame.t, car });
    }));
    return found.sort((a, b) => a.t - b.t).map((contact) => ({ ...contact, ...this.contactPoint(contact) }));
  }

  contactPoint({ car, t, isWall }) {
    const pose = this.pose(car, t);
    const ahead = this.scene.length_m / 2;
    return isWall ? this.walls.touch(pose, this.scene)
      : { x: pose.x + ahead * Math.cos(pose.heading), y: pose.y + ahead * Math.sin(pose.heading) };
  }

  // Both ends of the range of each `group` of frames, in the order that they most likely came.
  trace(car, field, group) {
    const frames = this.cars[car];
    const points = [];
    for (let first = 0; first < frames.length; first += first ? group : 1) {
      const ranges = frames.slice(first, first ? first + group : 1);
      const low = least(ranges.map((frame) => frame[field][0]));
      const high = greatest(ranges.map((frame) => frame[field][1]));
      const before = points[points.length - 1];
      const rises = before && before.y < (low + high) / 2;
      if (low < high) points.push({ x: before.x + this.scene.tick_s, y: rises ? low : high });
      if (low <= high) points.push({ x: ranges[ranges.length - 1].t, y: rises ? high : low });
    }
    return points;
  }
}
