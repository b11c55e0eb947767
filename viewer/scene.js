// One moment of the replay, drawn to scale.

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

function routeViewport(replay, width, height) {
  return viewportFor(replay.box, replay.scene.width_m, width, height);
}

// The scale depends only on how long the platoon is, so that it holds still in bends.
function platoonViewport(replay, poses, width, height) {
  const viewport = viewportFor(poses, replay.scene.length_m, width, height);
  const spanM = poses.slice(1).reduce(
    (sum, pose, i) => sum + Math.hypot(pose.x - poses[i].x, pose.y - poses[i].y), 0);
  const steady = (width - 2 * SCENE_MARGIN_PX) / (spanM + 8 * replay.scene.length_m);
  return { ...viewport, scale: Math.min(viewport.scale, steady) };
}

function roadDraw(pen, replay, viewport) {
  // Cut to near the canvas, since a browser draws lines of millions of pixels wrongly.
  const reachM = Math.max(viewport.width, viewport.height) / viewport.scale;
  pen.beginPath();
  replay.scene.route.slice(1).forEach(([, x1, y1], i) => {
    const [, x0, y0] = replay.scene.route[i];
    const lengthM = Math.hypot(x1 - x0, y1 - y0);
    const nearestM = ((viewport.x - x0) * (x1 - x0) + (viewport.y - y0) * (y1 - y0)) / lengthM;
    const [from, to] = [Math.max(nearestM - reachM, 0), Math.min(nearestM + reachM, lengthM)];
    const at = (m) =>
      toPixels(viewport, { x: x0 + (x1 - x0) * m / lengthM, y: y0 + (y1 - y0) * m / lengthM });
    if (!(from < to)) return;
    pen.moveTo(...at(from));
    pen.lineTo(...at(to));
  });
  const lineWidth = Math.max(1.5 * replay.scene.width_m * viewport.scale, 3);
  Object.assign(pen, { strokeStyle: themeColour("road"), lineWidth, lineCap: "round" });
  pen.stroke();
}

// Posts beside the road, without which cars on a straight would seem to stand still.
function postsDraw(pen, replay, viewport, aroundM, stepM) {
  const { route, closed, width_m: widthM } = replay.scene;
  const lengthM = route[route.length - 1][0];
  const reach = Math.ceil(viewport.width / viewport.scale / stepM);
  Object.assign(pen, { fillStyle: themeColour("quiet"), textAlign: "center" });
  for (let post = -reach; post <= reach; post++) {
    const s = (Math.round(aroundM / stepM) + post) * stepM;
    const [x, y] = toPixels(viewport, replay.place(s, -widthM - 14 / viewport.scale));
    if (s >= 0 && (closed ? Math.abs(s - aroundM) < lengthM / 2 : s <= lengthM))
      pen.fillText(`${s.toLocaleString("en")} m`, x, y);
  }
}

function linksDraw(pen, replay, viewport, poses) {
  const [whole, lost] = [themeColour("quiet"), themeColour("bad")];
  poses.forEach((pose, car) => pose && replay.scene.senders[car].forEach((sender, link) => {
    if (!poses[sender]) return;
    const [[x0, y0], [x1, y1]] = [toPixels(viewport, poses[sender]), toPixels(viewport, pose)];
    const loss = pose.losses[link];
    const spanPx = Math.hypot(x1 - x0, y1 - y0); // an arc clears the cars, and stays in sight
    const bow = Math.max(Math.min(0.35 * spanPx, 160), 2 * replay.scene.width_m * viewport.scale) / spanPx;
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.quadraticCurveTo((x0 + x1) / 2 - (y1 - y0) * bow, (y0 + y1) / 2 + (x1 - x0) * bow, x1, y1);
    pen.setLineDash(loss ? [5, 4] : []);
    Object.assign(pen, {
      strokeStyle: loss ? lost : whole, lineWidth: 1 + 1.5 * loss, lineCap: "butt",
      globalAlpha: loss ? 0.5 + loss / 2 : 0.55,
    });
    pen.stroke();
  }));
  pen.setLineDash([]);
  pen.globalAlpha = 1;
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
  pen.save();
  pen.translate(x, y);
  pen.rotate(-pose.heading);
  pen.beginPath();
  if (length < 2) {
    pen.arc(0, 0, 2, 0, 2 * Math.PI); // too small to see at its true size
  } else {
    const nose = length - width / 2;
    [[-length, -width], [nose, -width], [length, -width / 2], [length, width / 2], [nose, width],
      [-length, width]].forEach((corner) => pen.lineTo(...corner));
  }
  pen.fillStyle = colour;
  pen.fill();
  pen.restore();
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

// `view` is "route", "platoon", or a car's position.
function sceneDraw(canvas, backdrop, replay, contacts, t, view) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = penFor(canvas, width, height);
  const poses = replay.cars.map((_, car) => replay.pose(car, t));
  const followed = poses[view] ? Number(view) : poses.findIndex(Boolean);
  const viewport = view === "route" ? routeViewport(replay, width, height)
    : platoonViewport(replay, poses[view] ? [poses[view]] : poses.filter(Boolean), width, height);
  backdrop.draw(pen, viewport, (ownPen) => {
    roadDraw(ownPen, replay, viewport);
    replay.walls.draw(ownPen, viewport);
  });
  const frames = replay.cars[followed];
  const aroundM = frames[stretchOf(frames, (frame) => frame.t, t)].s;
  const barM = scaleBarDraw(pen, viewport);
  if (view !== "route" || !replay.scene.closed) postsDraw(pen, replay, viewport, aroundM, 2 * barM);
  linksDraw(pen, replay, viewport, poses);
  poses.forEach((pose, car) => pose
    && carDraw(pen, replay.scene, viewport, pose, car, seriesColour(car, poses.length)));
  contacts.forEach((contact) => starDraw(pen, toPixels(viewport, contact), t >= contact.t));
}
