// A city's roads, as sim/recording/city_scene.h describes them. A rail is a lane or a connector, and its
// `shape` has x and y of each corner in turn.

const [LANE_M, LANE_BODIES] = [3.2, 1.78]; // the scene says only how wide a lane's vehicles are
const CURVE_PIECES = 8;
const MOST_WAY_ROADS = 400; // that are tried for a car's way from one frame to the next

function numberReader(view) {
  let at = 0;
  return () => {
    let bits = 0;
    for (let weight = 1, byte = 128; byte > 127; weight *= 128) {
      byte = view.getUint8(at++);
      bits += (byte & 127) * weight;
    }
    return bits % 2 ? -(bits + 1) / 2 : bits / 2;
  };
}

function lineLength(shape) {
  let sum = 0;
  for (let i = 2; i < shape.length; i += 2)
    sum += Math.hypot(shape[i] - shape[i - 2], shape[i + 1] - shape[i - 1]);
  return sum;
}

// The pose at that share of its length.
function linePlace(shape, share) {
  let left = share * lineLength(shape);
  for (let i = 2; ; i += 2) {
    const [dx, dy] = [shape[i] - shape[i - 2], shape[i + 1] - shape[i - 1]];
    const length = Math.hypot(dx, dy);
    const part = left / length || 0;
    if (left <= length || i + 2 === shape.length)
      return { x: shape[i - 2] + Math.min(part, 1) * dx, y: shape[i - 1] + Math.min(part, 1) * dy,
        heading: Math.atan2(dy, dx) };
    left -= length;
  }
}

function lineDistance(shape, x, y) {
  let nearest = Infinity;
  for (let i = 2; i < shape.length; i += 2) {
    const [dx, dy] = [shape[i] - shape[i - 2], shape[i + 1] - shape[i - 1]];
    const [offX, offY] = [x - shape[i - 2], y - shape[i - 1]];
    const share = clamp((offX * dx + offY * dy) / (dx * dx + dy * dy) || 0, 0, 1);
    nearest = Math.min(nearest, Math.hypot(offX - share * dx, offY - share * dy));
  }
  return nearest;
}

// Bezier's cubic from one pose to another.
function curveBetween(from, to) {
  const turn = Math.abs(angleWrap(to.heading - from.heading));
  const reach = Math.hypot(to.x - from.x, to.y - from.y) / 3 / Math.cos(turn / 4) ** 2;
  const points = [[from, 0], [from, reach], [to, -reach], [to, 0]].map(([{ x, y, heading }, ahead]) =>
    [x + ahead * Math.cos(heading), y + ahead * Math.sin(heading)]);
  return Array.from({ length: 2 * CURVE_PIECES + 2 }, (_, i) => {
    const t = (i >> 1) / CURVE_PIECES;
    const [a, b, c, d] = points.map((point) => point[i % 2]);
    return (1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t ** 3 * d;
  });
}

function waysOut(road) {
  return road.lanes.flatMap((lane) => lane.ways);
}

class CityMap {
  constructor(scene) {
    const read = numberReader(bytesRead(scene.city_map));
    const latest = { x: 0, y: 0, lane: 0, connector: 0 };
    Object.assign(this, { scene, rails: new Map() });
    this.roads = Array.from({ length: scene.road_count }, (_, index) => this.roadRead(read, latest, index));
    this.box = [{ x: Infinity, y: Infinity }, { x: -Infinity, y: -Infinity }];
    for (const { left, right, bottom, top } of this.roads) {
      this.box[0] = { x: Math.min(this.box[0].x, left), y: Math.min(this.box[0].y, bottom) };
      this.box[1] = { x: Math.max(this.box[1].x, right), y: Math.max(this.box[1].y, top) };
    }
    this.meanRoadM = this.roads.reduce((sum, { shape }) => sum + lineLength(shape), 0) / this.roads.length;
  }

  cornersRead(read, latest) {
    const { origin, unit_m: unitM } = this.scene;
    const shape = [];
    for (let count = read(); count > 0; count--)
      shape.push(origin[0] + (latest.x += read()) * unitM, origin[1] + (latest.y += read()) * unitM);
    return shape;
  }

  roadRead(read, latest, index) {
    const first = latest.lane += read();
    const road = { index, limit: read() / 100, laneCount: read(), lanes: [], shape: null, widthM: 0,
      left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
    if (this.scene.has_lanes) {
      for (let lane = first; lane < first + road.laneCount; lane++) this.laneRead(read, latest, road, lane);
      road.laneCount = road.lanes.length;
      road.shape = road.lanes[road.laneCount >> 1].shape;
    } else {
      road.shape = this.cornersRead(read, latest);
      road.lanes.push({ road, shape: road.shape, widthM: road.laneCount * LANE_M, ways: [] });
    }
    for (const { shape, widthM } of road.lanes) {
      road.widthM += widthM;
      for (let i = 0; i < shape.length; i += 2) {
        [road.left, road.right] = [Math.min(road.left, shape[i]), Math.max(road.right, shape[i])];
        [road.bottom, road.top] = [Math.min(road.bottom, shape[i + 1]), Math.max(road.top, shape[i + 1])];
      }
    }
    return road;
  }

  laneRead(read, latest, road, index) {
    const widthM = Math.min(read() / 10 * LANE_BODIES, LANE_M);
    if (!widthM) return;
    const lane = { road, index, widthM, shape: this.cornersRead(read, latest), ways: [] };
    const first = this.scene.lane_count + (latest.connector += read());
    for (let count = read(), i = 0; i < count; i++) {
      const exit = read();
      const way = { entry: lane, exitIndex: index + (exit >> 1), isMakeshift: exit & 1,
        inner: this.cornersRead(read, { x: latest.x, y: latest.y }), shape: null };
      lane.ways.push(way);
      this.rails.set(first + i, way);
    }
    road.lanes.push(lane);
    this.rails.set(index, lane);
  }

  // The lane itself, or that to which a connector leads.
  laneAfter(rail) {
    return rail.entry ? this.rails.get(rail.exitIndex) : rail;
  }

  // A connector's is made when it is first needed.
  lineOf(rail) {
    if (rail.shape) return rail.shape;
    const [from, to] = [linePlace(rail.entry.shape, 1), linePlace(this.laneAfter(rail).shape, 0)];
    rail.shape = rail.inner.length ? [from.x, from.y, ...rail.inner, to.x, to.y] : curveBetween(from, to);
    return rail.shape;
  }

  roadsAround({ x, y }, wideM, highM) {
    return this.roads.filter((road) => road.right > x - wideM && road.left < x + wideM
      && road.top > y - highM && road.bottom < y + highM);
  }

  // The shortest row of roads from one to another, with no more than `mostM` between them; or null.
  roadsBetween(start, goal, mostM) {
    const seen = new Set();
    const open = [{ road: start, m: 0, before: null }];
    while (open.length && seen.size < MOST_WAY_ROADS) {
      let visit = open.sort((a, b) => b.m - a.m).pop();
      if (visit.road === goal) {
        const roads = [];
        for (; visit; visit = visit.before) roads.unshift(visit.road);
        return roads;
      }
      const m = visit.m + (visit.before ? lineLength(visit.road.shape) + 1 : 0);
      if (m > mostM || seen.has(visit.road)) continue;
      seen.add(visit.road);
      for (const road of new Set(waysOut(visit.road).map((way) => this.laneAfter(way).road)))
        open.push({ road, m, before: visit });
    }
    return null;
  }

  // The likeliest way from one {rail, share} to another, or null. Each of its legs is a stretch of one
  // rail, or of two lanes of a road between which the car changes.
  way(from, to, mostM) {
    const leg = (first, last, begin, end) =>
      ({ first, last, begin, end, m: Math.abs(end - begin) * lineLength(this.lineOf(first)) });
    if (from.rail === to.rail) return [leg(from.rail, to.rail, from.share, to.share)];
    const [start, goal] = [this.laneAfter(from.rail), to.rail.entry || to.rail];
    const roads = this.roadsBetween(start.road, goal.road, mostM);
    if (!roads) return null;
    const legs = to.rail.entry ? [leg(to.rail, to.rail, 0, to.share)] : [];
    let [lane, end] = [goal, to.rail.entry ? 1 : to.share];
    for (const road of roads.reverse().slice(1)) {
      const cost = (way) => Math.abs(way.exitIndex - lane.index) + 100 * way.isMakeshift
        + (road === start.road ? 2 * Math.abs(way.entry.index - start.index) : 0);
      const way = waysOut(road).filter((own) => this.laneAfter(own).road === lane.road)
        .reduce((best, own) => (cost(own) < cost(best) ? own : best));
      legs.unshift(leg(way, way, 0, 1), leg(this.laneAfter(way), lane, 0, end));
      [lane, end] = [way.entry, 1];
    }
    legs.unshift(leg(start, lane, from.rail.entry ? 0 : from.share, end));
    return from.rail.entry ? [leg(from.rail, from.rail, from.share, 1), ...legs] : legs;
  }

  // `m` from its start.
  placeOnWay(legs, m) {
    let index = 0;
    for (; index < legs.length - 1 && m > legs[index].m; index++) m -= legs[index].m;
    const { first, last, begin, end, m: legM } = legs[index];
    const part = Math.min(m / legM || 0, 1);
    const pose = linePlace(this.lineOf(first), begin + part * (end - begin));
    if (first === last) return pose;
    const other = linePlace(last.shape, begin + part * (end - begin));
    const across = eased(part, 0, 0);
    return { ...pose, x: pose.x + across * (other.x - pose.x), y: pose.y + across * (other.y - pose.y) };
  }
}
