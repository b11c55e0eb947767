// The walls, as sim/recording/wall_scene.h describes them.

const WALL_PX = 1.5; // however thin it is

// The part of a line on one side of `limit`, by Sutherland and Hodgman's method. Where the line
// goes beyond, this runs along the limit, and so an outline stays closed.
function lineCut(points, key, sign, limit) {
  const kept = [];
  points.forEach((point, i) => {
    const before = points[i - 1] || point;
    const [was, is] = [sign * (limit - before[key]), sign * (limit - point[key])];
    if (was >= 0 !== is >= 0) {
      const share = was / (was - is);
      kept.push({ x: before.x + share * (point.x - before.x), y: before.y + share * (point.y - before.y) });
    }
    if (is >= 0) kept.push(point);
  });
  return kept;
}

// Cut to near the canvas, which is quicker, and since a browser draws lines of millions of pixels wrongly.
function wallsTrace(pen, viewport, walls, areClosed) {
  const spareM = 2 * WALL_PX / viewport.scale;
  const reach = { x: viewport.width / 2 / viewport.scale + spareM,
    y: viewport.height / 2 / viewport.scale + spareM };
  pen.beginPath();
  for (const wall of walls.filter(({ box }) => isInSight(viewport, box, spareM))) {
    let { points } = wall;
    for (const [key, sign] of [["x", 1], ["x", -1], ["y", 1], ["y", -1]]) {
      points = lineCut(points, key, sign, viewport[key] + sign * reach[key]);
      if (areClosed && points.length) points.push(points[0]);
    }
    points.forEach((point, i) => pen[i ? "lineTo" : "moveTo"](...toPixels(viewport, point)));
  }
}

class Walls {
  constructor({ origin, unit_m: unitM, tolerance_m: toleranceM, left_out: leftOut, solids, lines }
  = { solids: [], lines: [] }) {
    const wallRead = (steps) => {
      const points = [];
      for (let [i, x, y] = [0, 0, 0]; i < steps.length; i += 2) {
        [x, y] = [x + steps[i], y + steps[i + 1]];
        points.push({ x: origin[0] + x * unitM, y: origin[1] + y * unitM });
      }
      return { points, box: boxAround(points) };
    };
    Object.assign(this, { solids: solids.map(wallRead), lines: lines.map(wallRead) });
    this.all = [...this.solids, ...this.lines];
    this.box = this.all.length ? boxAround(this.all.flatMap(({ box }) => box)) : [];
    this.note = [toleranceM > unitM && `Walls are drawn to within ${figure(toleranceM, "m")}. `,
      leftOut > 0 && `The ${figure(leftOut)} smallest walls are not drawn. `];
  }

  draw(pen, viewport) {
    const colour = themeColour("quiet");
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: WALL_PX, lineCap: "square",
      lineJoin: "bevel" });
    wallsTrace(pen, viewport, this.solids, true);
    pen.fill(); // a hole's outline turns the other way, and so stays empty
    pen.lineWidth = 1; // a browser is far quicker at this width
    pen.stroke();
    wallsTrace(pen, viewport, this.lines, false);
    pen.lineWidth = WALL_PX;
    pen.stroke();
  }

  // The point of a wall that is deepest in a car, or failing that the car's centre.
  touch(pose, { length_m: lengthM, width_m: widthM }) {
    const [cos, sin] = [Math.cos(pose.heading), Math.sin(pose.heading)];
    const inCars = ({ x, y }) => [((x - pose.x) * cos + (y - pose.y) * sin) / lengthM,
      ((y - pose.y) * cos - (x - pose.x) * sin) / widthM];
    const around = { x: pose.x, y: pose.y, scale: 1, width: 0, height: 0 };
    let best = { x: pose.x, y: pose.y, away: 1.5 };
    for (const { points } of this.all.filter(({ box }) => isInSight(around, box, lengthM))) {
      for (let i = 1; i < points.length; i++) {
        const [from, to] = [points[i - 1], points[i]];
        if (Math.min(from.x, to.x) > pose.x + lengthM || Math.max(from.x, to.x) < pose.x - lengthM) continue;
        const [[x0, y0], [x1, y1]] = [inCars(from), inCars(to)];
        const [dx, dy] = [x1 - x0, y1 - y0];
        const share = clamp(-(x0 * dx + y0 * dy) / (dx * dx + dy * dy), 0, 1);
        const away = Math.hypot(x0 + share * dx, y0 + share * dy);
        if (away < best.away)
          best = { x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y), away };
      }
    }
    return { x: best.x, y: best.y };
  }
}
