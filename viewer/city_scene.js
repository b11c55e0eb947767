// One moment of a city, drawn to scale. From afar a road is a line, and from near it has lanes and cars.

// A road's colour is the last whose share of the limit its cars reach. They run from red to blue, and
// from dark through light to dark, so that any eye can tell neighbours apart, on either page.
const SPEED_CLASSES =
  [[0, "#d7192c"], [0.2, "#f5892b"], [0.4, "#ebcb3c"], [0.6, "#74bde0"], [0.8, "#2c74c0"]];
const [LANES_FROM, CARS_FROM, MARKINGS_FROM] = [0.7, 0.5, 1.6]; // pixels a metre
const FEW_ROADS = 1000; // whose junctions are drawn from any distance
const QUICK_PAINT_MS = 30;
const REST_MS = 150;

// An index into SPEED_CLASSES, or -1 for an empty road.
function speedClassOf({ cars, share }) {
  let index = cars ? SPEED_CLASSES.length - 1 : -1;
  while (index > 0 && share < SPEED_CLASSES[index][0]) index--;
  return index;
}

// Moved `asidePx` to the right of its direction. Corners within a pixel of the last are skipped.
function lineTrace(pen, { x, y, scale, width, height }, shape, asidePx = 0) {
  let [lastX, lastY] = [NaN, NaN];
  for (let i = 0; i < shape.length; i += 2) {
    const [before, after] = [Math.max(i - 2, 0), Math.min(i + 2, shape.length - 2)];
    const [dx, dy] = [shape[after] - shape[before], shape[after + 1] - shape[before + 1]];
    const aside = asidePx && asidePx / (Math.sqrt(dx * dx + dy * dy) || 1);
    const px = width / 2 + (shape[i] - x) * scale + dy * aside;
    const py = height / 2 - (shape[i + 1] - y) * scale + dx * aside;
    if (after > i && Math.abs(px - lastX) + Math.abs(py - lastY) < 1) continue;
    if (i) pen.lineTo(px, py);
    else pen.moveTo(px, py);
    [lastX, lastY] = [px, py];
  }
}

// A browser is quicker with many short paths than with one long one.
function batchesStroke(pen, items, style, trace) {
  Object.assign(pen, { lineJoin: "round", lineCap: "butt", ...style });
  for (let first = 0; first < items.length; first += 64) {
    pen.beginPath();
    items.slice(first, first + 64).forEach(trace);
    pen.stroke();
  }
}

// As [key, items], in no order.
function groupsOf(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups];
}

// Of a road that is one line, so that those of a dense city stay apart.
function roadLinePx(map, { scale }) {
  return clamp(map.meanRoadM * scale / 7, 1, 3);
}

// The two ways of a street lie side by side, however small it is.
function roadAsidePx(map, viewport, road) {
  const roomPx = roadLinePx(map, viewport) / 2 + 0.1 - road.widthM / 4 * viewport.scale;
  return Math.max(roomPx, 0) * (map.scene.keeps_left ? -1 : 1);
}

// `spare` is how much wider than the road the stroke is, in pixels.
function roadsTint(pen, map, viewport, roads, strokeStyle, spare = 0) {
  if (viewport.scale < LANES_FROM) {
    batchesStroke(pen, roads, { strokeStyle, lineWidth: roadLinePx(map, viewport) + spare },
      (road) => lineTrace(pen, viewport, road.shape, roadAsidePx(map, viewport, road)));
    return;
  }
  const gap = viewport.scale < MARKINGS_FROM ? -0.3 : 1;
  for (const [widthM, lanes] of groupsOf(roads.flatMap((road) => road.lanes), (lane) => lane.widthM))
    batchesStroke(pen, lanes, { strokeStyle, lineWidth: Math.max(widthM * viewport.scale - gap, 1) + spare },
      (lane) => lineTrace(pen, viewport, lane.shape));
}

function junctionsPaint(pen, map, viewport, roads) {
  const ways = roads.flatMap(waysOut).filter((way) => !way.isMakeshift);
  const trace = (way) => lineTrace(pen, viewport, map.lineOf(way));
  const widthPx = ({ entry }) => Math.max(entry.widthM * viewport.scale, roadLinePx(map, viewport));
  for (const [lineWidth, own] of groupsOf(ways, widthPx))
    batchesStroke(pen, own, { strokeStyle: themeColour("road"), lineWidth }, trace);
  if (viewport.scale >= MARKINGS_FROM)
    batchesStroke(pen, ways, { strokeStyle: themeColour("empty"), lineWidth: 1 }, trace);
}

function arrowsPaint(pen, viewport, roads) {
  const lanes = roads.flatMap((road) => road.lanes)
    .filter(({ shape, widthM }) => lineLength(shape) > 3 * widthM);
  batchesStroke(pen, lanes, { strokeStyle: themeColour("card"), lineWidth: 1.5 }, ({ shape, widthM }) => {
    const size = Math.min(widthM, LANE_M) * viewport.scale / 4;
    shapeTrace(pen, viewport, linePlace(shape, 0.5), [[-size, size], [0, 0], [-size, -size]]);
  });
}

// `classOf` gives a road's index into `colours`, or -1. Those of the first colour lie on top.
function cityPaint(pen, map, viewport, colours, classOf) {
  const { scale, width, height } = viewport;
  const spareM = 60; // for a junction whose roads are out of sight
  const roads = map.roadsAround(viewport, width / 2 / scale + spareM, height / 2 / scale + spareM);
  if (scale >= LANES_FROM || roads.length <= FEW_ROADS) junctionsPaint(pen, map, viewport, roads);
  const order = ([index]) => (index < 0 ? -colours.length : -index);
  for (const [index, own] of groupsOf(roads, classOf).sort((a, b) => order(a) - order(b)))
    roadsTint(pen, map, viewport, own, colours[index] || themeColour("empty"));
  if (scale >= MARKINGS_FROM) arrowsPaint(pen, viewport, roads);
}

// An equipped car is hollow.
function cityCarsDraw(pen, viewport, poses) {
  const [ink, hollow] = [themeColour("ink"), themeColour("card")];
  for (const pose of poses) {
    const { lengthM, widthM, isEquipped } = pose.car;
    const [length, width] = [lengthM, widthM].map((m) => m * viewport.scale / 2);
    pen.beginPath();
    shapeTrace(pen, viewport, pose, carOutline(length, width));
    pen.closePath();
    pen.fillStyle = isEquipped ? hollow : ink;
    pen.fill();
    if (!isEquipped || width < 2) continue;
    Object.assign(pen, { strokeStyle: ink, lineWidth: 1 });
    pen.stroke();
  }
}

// The painted roads. Where painting is slow, the last image is moved and stretched instead until the
// view rests, and time changes it no more often than leaves the page half its time.
class CityBackdrop {
  constructor(redraw) {
    Object.assign(this, { redraw, image: element("canvas"), paintMs: 0 });
  }

  // `content` differs whenever `paint` would, in the same view.
  draw(pen, viewport, content, paint) {
    const view = JSON.stringify([viewport, devicePixelRatio]);
    const nowMs = performance.now();
    if (view !== this.askedView) [this.askedView, this.readyMs] = [view, nowMs + REST_MS];
    clearTimeout(this.timer);
    if (view + content !== this.key && this.paintMs > QUICK_PAINT_MS && nowMs < this.readyMs) {
      this.timer = setTimeout(this.redraw, this.readyMs - nowMs + 1);
    } else if (view + content !== this.key) {
      paint(penFor(this.image, viewport.width, viewport.height));
      pen.drawImage(this.image, 0, 0, 1, 1); // a browser paints only when the image is used
      pen.clearRect(0, 0, 1, 1);
      const paintMs = performance.now() - nowMs;
      Object.assign(this, { key: view + content, viewport, paintMs, readyMs: nowMs + 2 * paintMs });
    }
    const { width, height, scale } = this.viewport;
    const [x, y] = toPixels(viewport, this.viewport);
    const [wide, high] = [width, height].map((px) => px * viewport.scale / scale);
    pen.drawImage(this.image, x - wide / 2, y - high / 2, wide, high);
  }
}
