// The replay of a city: each road's traffic, and where its cars were. The frames, of
// monitor/collect/city_replay.h, are read as needed.

const [CITY_HEAD_BYTES, CITY_CAR_BYTES] = [40, 12];
const MOST_ROAD_CARS = 511;
const LONGEST_GLIDE_S = 15; // between frames that are further apart, cars jump

class CityData {
  // `map` may be that of an earlier replay of the same run.
  constructor({ scene, replay_buffers: [buffer] }, { map = new CityMap(scene) } = {}) {
    const view = bytesRead(buffer.frames);
    Object.assign(this, { scene, map, view, frames: [], unpacked: new Map() });
    for (let at = 0; at < view.byteLength; at += view.getInt32(at, true)) {
      const [bytes, tick, , carCount, thinning, onRoad, standing, , low, high] =
        Array.from({ length: 10 }, (_, i) => view.getUint32(at + 4 * i, true));
      this.frames.push({ tick, t: tick * scene.tick_s, carCount, thinning, onRoad, standing,
        meanSpeed: (low + high * 2 ** 32) / 256 / onRoad, carsAt: at + bytes - carCount * CITY_CAR_BYTES,
        roads: new Uint16Array(view.buffer, at + CITY_HEAD_BYTES, scene.road_count) });
    }
    this.start = this.frames.length ? this.frames[0].t : NaN;
    this.end = this.frames.length ? this.frames[this.frames.length - 1].t : NaN;
    this.frameS = this.frames.length > 1 ? (this.frames[1].tick - this.frames[0].tick) * scene.tick_s : 0;
  }

  // The frames before and after that time, and how far it is from one to the other.
  framesAround(t) {
    const index = stretchOf(this.frames, (frame) => frame.t, t);
    const [from, to = from] = this.frames.slice(index, index + 2);
    return [from, to, clamp((t - from.t) / (to.t - from.t), 0, 1) || 0];
  }

  frameNearest(t) {
    const [from, to, share] = this.framesAround(t);
    return share < 0.5 ? from : to;
  }

  // `share` is of the road's limit.
  traffic({ roads }, { index }) {
    return { cars: roads[index] >> 7, share: (roads[index] & 127) / 100 };
  }

  // By id. The latest few frames stay unpacked.
  cars(frame) {
    if (this.unpacked.has(frame)) return this.unpacked.get(frame);
    if (this.unpacked.size > 3) this.unpacked.delete(this.unpacked.keys().next().value);
    const { view, map } = this;
    const cars = new Map();
    for (let at = frame.carsAt; cars.size < frame.carCount; at += CITY_CAR_BYTES) {
      const [id, bits] = [view.getUint32(at, true), view.getUint32(at + 4, true)];
      const [rail, share] = [map.rails.get(bits % 2 ** 20), view.getUint16(at + 8, true) / 65535];
      cars.set(id, { id, rail, share, place: linePlace(map.lineOf(rail), share), stretch: null,
        isEquipped: Boolean(bits >> 20 & 1), lengthM: (bits >>> 21) / 10,
        speed: view.getUint8(at + 10) / 3.6, widthM: view.getUint8(at + 11) / 10 });
    }
    this.unpacked.set(frame, cars);
    return cars;
  }

  // Of a car that is in two frames, `spanS` apart.
  placeBetween(from, to, spanS, share) {
    if (!from.stretch) {
      const legs = this.map.way(from, to, (Math.max(from.speed, to.speed) + 15) * spanS);
      from.stretch = { legs, m: legs && legs.reduce((sum, leg) => sum + leg.m, 0) };
    }
    const { legs, m } = from.stretch;
    if (!legs) return (share < 0.5 ? from : to).place;
    return this.map.placeOnWay(legs, m * eased(share, from.speed * spanS / m, to.speed * spanS / m));
  }

  // Of the cars that `isWanted`, which is told how far each may have gone from its `place`. One that
  // departs or arrives between two frames is not shown between them.
  poses(t, isWanted = () => true) {
    const [from, to, share] = this.framesAround(t);
    const spanS = to.t - from.t;
    const glides = spanS <= LONGEST_GLIDE_S && Math.min(share, 1 - share) > 1e-6;
    const next = glides && this.cars(to);
    const poses = [];
    for (const car of this.cars(glides || share < 0.5 ? from : to).values()) {
      const later = glides ? next.get(car.id) : car;
      if (!later || !isWanted(car, Math.hypot(later.place.x - car.place.x, later.place.y - car.place.y)))
        continue;
      poses.push({ car, ...(glides ? this.placeBetween(car, later, spanS, share) : car.place) });
    }
    return poses;
  }

  // Those that the report lists, where frames are close enough to place one of their cars.
  contacts(listed) {
    return (this.frameS > LONGEST_GLIDE_S ? [] : listed).flatMap(({ t_s: t, vehicle: car, other }) => {
      const isOwn = ({ id }) => id === car || id === other;
      const poses = [t, ...this.framesAround(t).slice(0, 2).map((frame) => frame.t)]
        .reduce((found, time) => (found.length ? found : this.poses(time, isOwn)), []);
      const mean = (key) => poses.reduce((sum, pose) => sum + pose[key], 0) / poses.length;
      const isKnown = poses.length && t <= this.end + this.frameS;
      return isKnown ? [{ t, car, other, x: mean("x"), y: mean("y") }] : [];
    });
  }
}
