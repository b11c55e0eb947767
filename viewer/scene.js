// What the scenes of a route, a network and a city share: the viewport, the cars and the marks.

const SCENE_MARGIN_PX = 28;

// What takes metres to pixels, so that all of `points` show with `spare` metres around them.
function viewportFor(points, spare, width, height) {
  const [{ x: left, y: bottom }, { x: right, y: top }] = boxAround(points);
  const [wide, high] = [right - left + 2 * spare, top - bottom + 2 * spare];
  const scale = Math.min((width - 2 * SCENE_MARGIN_PX) / wide, (height - 2 * SCENE_MARGIN_PX) / high);
  return { x: (left + right) / 2, y: (bottom + top) / 2, scale, width, height };
}

function toPixels(viewport, { x, y }) {
  const { width, height, scale } = viewport;
  return [width / 2 + (x - viewport.x) * scale, height / 2 - (y - viewport.y) * scale];
}

function isInSight({ x, y, scale, width, height }, [low, high], spareM) {
  const [wide, tall] = [width / 2 / scale + spareM, height / 2 / scale + spareM];
  return high.x > x - wide && low.x < x + wide && high.y > y - tall && low.y < y + tall;
}

// Traces a polygon of `corners`, each [ahead, to the left] of a pose in pixels.
function shapeTrace(pen, viewport, pose, corners) {
  const [x, y] = toPixels(viewport, pose);
  const [cos, sin] = [Math.cos(pose.heading), Math.sin(pose.heading)];
  corners.forEach(([ahead, left], i) =>
    pen[i ? "lineTo" : "moveTo"](x + ahead * cos - left * sin, y - ahead * sin - left * cos));
}

// From half its length and half its width. The front corners are cut off.
function carOutline(length, width) {
  const nose = length - width / 2;
  return [[-length, -width], [nose, -width], [length, -width / 2], [length, width / 2], [nose, width],
    [-length, width]];
}

// Black or white, whichever reads better. A pen gives back any colour as #rrggbb.
function inkOn(pen, colour) {
  pen.fillStyle = colour;
  const [red, green, blue] = pen.fillStyle.match(/\w\w/g).map((part) => parseInt(part, 16));
  return 0.3 * red + 0.6 * green + 0.1 * blue > 125 ? "#000" : "#fff";
}

function carDraw(pen, scene, viewport, pose, car, colour) {
  const [length, width] = [scene.length_m, scene.width_m].map((m) => m * viewport.scale / 2);
  const [x, y] = toPixels(viewport, pose);
  pen.beginPath();
  if (length < 2) pen.arc(x, y, 2, 0, 2 * Math.PI); // too small to see at its true size
  else shapeTrace(pen, viewport, pose, carOutline(length, width));
  pen.fillStyle = colour;
  pen.fill();
  if (width < (car < 100 ? 5.5 : 12)) return;
  Object.assign(pen, { fillStyle: inkOn(pen, colour), textAlign: "center" });
  pen.fillText(String(car), x, y);
}

function starDraw(pen, [x, y], isFilled, size = 1) {
  pen.beginPath();
  for (let corner = 0; corner < 16; corner++) {
    const radius = size * (corner % 2 ? 6 : 13);
    pen.lineTo(x + radius * Math.cos(corner * Math.PI / 8), y + radius * Math.sin(corner * Math.PI / 8));
  }
  pen.closePath();
  Object.assign(pen, { fillStyle: themeColour("bad"), strokeStyle: themeColour("ink"), lineWidth: 1 });
  if (isFilled) pen.fill();
  pen.stroke();
}

function ringDraw(pen, viewport, centre, radiusM, colour, dashes) {
  pen.beginPath();
  pen.arc(...toPixels(viewport, centre), Math.max(radiusM * viewport.scale, 10), 0, 2 * Math.PI);
  Object.assign(pen, { strokeStyle: themeColour(colour), lineWidth: 2 });
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

// Returns the length that it shows, in metres.
function scaleBarDraw(pen, viewport) {
  const mostM = 130 / viewport.scale;
  const decade = 10 ** Math.floor(Math.log10(mostM));
  const lengthM = decade * [5, 2, 1].find((times) => times * decade <= mostM);
  Object.assign(pen, { fillStyle: themeColour("quiet"), textAlign: "left" });
  pen.fillRect(4, viewport.height - 6, lengthM * viewport.scale, 2);
  pen.fillText(figure(lengthM, "m"), 4, viewport.height - 16);
  return lengthM;
}

// Clears the canvas, and gives a pen that works in the page's pixels.
function penFor(canvas, width, height) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: `bold 11px ${Chart.defaults.font.family}`, textBaseline: "middle" });
  return pen;
}

// What does not change with time, which is painted again only when the view does.
class Backdrop {
  constructor() {
    this.image = element("canvas");
  }

  draw(pen, viewport, paint) {
    const { width, height } = viewport;
    const key = JSON.stringify([viewport, devicePixelRatio, themeColour("road")]);
    if (!width || !height) return;
    if (key !== this.key) paint(penFor(this.image, width, height));
    this.key = key;
    pen.drawImage(this.image, 0, 0, width, height);
  }
}
