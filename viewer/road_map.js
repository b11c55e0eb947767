// A network's roads, as sim/recording/traffic_scene.h describes them. Distances along roads count
// waypoints.

const MOST_SEARCH_STEPS = 3000;

class RoadMap {
  constructor(scene) {
    const place = (x, y) =>
      ({ x: scene.origin[0] + x * scene.unit_m, y: scene.origin[1] + y * scene.unit_m });
    this.scene = scene;
    this.junctions = scene.junctions.map(([rule, x, y, phases, green, amber]) =>
      ({ rule, ...place(x, y), phases, green, amber }));
    let first = 0;
    this.roads = scene.roads.map(([length, firstNext, nextCount, junction, phase, steps], index) => {
      const corners = [];
      for (let [i, s, x, y] = [0, 0, 0, 0]; i < steps.length; i += 3) {
        [s, x, y] = [s + steps[i], x + steps[i + 1], y + steps[i + 2]];
        corners.push({ s, ...place(x, y) });
      }
      first += length;
      return { index, first: first - length, length, firstNext, nextCount, phase, corners,
        isLane: junction < 0, junction: this.junctions[junction], box: boxAround(corners) };
    });
    this.box = boxAround(this.roads.flatMap((road) => road.box));
    this.approaches = this.roads.filter((road) => road.isLane && road.nextCount)
      .map((lane) => this.approachOf(lane)).filter((approach) => approach.junction);
    this.lights = this.approaches.filter(({ junction }) => junction.rule === "lights")
      .map((approach, index) => ({ ...approach, index }));
  }

  // A car stops with its centre at the end of the lane, so the line is half its length further.
  approachOf(lane) {
    const { junction, phase } = this.roads[lane.firstNext];
    const end = this.place([lane], lane.length);
    const ahead = this.scene.length_m / 2;
    return { junction, phase, heading: end.heading,
      x: end.x + ahead * Math.cos(end.heading), y: end.y + ahead * Math.sin(end.heading) };
  }

  roadOf(waypoint) {
    const index = stretchOf(this.roads, (road) => road.first, waypoint);
    const next = this.roads[index + 1];
    return next && next.first <= waypoint ? next : this.roads[index];
  }

  // `s` is from the start of `way`, a list of roads, and goes no further than its ends.
  point(way, s) {
    let leg = 0;
    for (; leg < way.length - 1 && s > way[leg].length; leg++) s -= way[leg].length;
    const { corners } = way[leg];
    const index = stretchOf(corners, (corner) => corner.s, s);
    const [from, to] = [corners[index], corners[index + 1]];
    const share = clamp((s - from.s) / (to.s - from.s), 0, 1);
    return { x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) };
  }

  // The heading is of a chord, so that it does not jump at corners.
  place(way, s) {
    const reach = Math.max(this.scene.length_m / this.scene.spacing_m / 4, 2);
    const [behind, here, ahead] = [s - reach, s, s + reach].map((at) => this.point(way, at));
    return { x: here.x, y: here.y, heading: Math.atan2(ahead.y - behind.y, ahead.x - behind.x) };
  }

  // The roads by which one waypoint is exactly `distance` from another, or null if none is found.
  way(fromWaypoint, toWaypoint, distance) {
    const [start, goal] = [this.roadOf(fromWaypoint), this.roadOf(toWaypoint)];
    const target = goal.corners[0];
    const tried = new Set();
    // `left` is from the start of `road` to that of the goal.
    const search = (road, left) => {
      if (left <= 0) return left === 0 && road === goal ? [road] : null;
      const key = left * this.roads.length + road.index;
      const straightM = Math.hypot(road.corners[0].x - target.x, road.corners[0].y - target.y);
      if (straightM > 1.2 * (left + 2) * this.scene.spacing_m || tried.has(key)
        || tried.size > MOST_SEARCH_STEPS) return null;
      tried.add(key);
      for (let next = road.firstNext; next < road.firstNext + road.nextCount; next++) {
        const rest = search(this.roads[next], left - road.length);
        if (rest) return [road, ...rest];
      }
      return null;
    };
    return search(start, distance + (fromWaypoint - start.first) - (toWaypoint - goal.first));
  }
}
