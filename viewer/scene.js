// One moment of the replay, drawn to scale.

const SCENE_MARGIN_PX = 28;

// What takes metres to pixels, so that all of `points` show with `spare` metres around them.
function lensFor(points, spare, width, height) {
  const [xs, ys] = [points.map((point) => point.x), points.map((point) => point.y)];
  const [left, right, bottom, top] = [least(xs), greatest(xs), least(ys), greatest(ys)];
  const [wide, high] = [right - left + 2 * spare, top - bottom + 2 * spare];
  const scale = Math.min((width - 2 * SCENE_MARGIN_PX) / wide, (height - 2 * SCENE_MARGIN_PX) / high);
  return { x: (left + right) / 2, y: (bottom + top) / 2, scale, width, height };
}

function toPixels(lens, { x, y }) {
  return [lens.width / 2 + (x - lens.x) * lens.scale, lens.height / 2 - (y - lens.y) * lens.scale];
}

function routeLens(replay, width, height) {
  const points = replay.set.route.map(([, x, y]) => ({ x, y }));
  return lensFor(points, replay.set.width_m, width, height);
}

// The scale depends only on how long the platoon is, so that it holds still in bends.
function platoonLens(replay, poses, width, height) {
  const lens = lensFor(poses, replay.set.length_m, width, height);
  const spanM = poses.slice(1).reduce(
    (sum, pose, i) => sum + Math.hypot(pose.x - poses[i].x, pose.y - poses[i].y), 0);
  const steady = (width - 2 * SCENE_MARGIN_PX) / (spanM + 8 * replay.set.length_m);
  return { ...lens, scale: Math.min(lens.scale, steady) };
}

function roadDraw(pen, replay, lens) {
  // Cut to near the canvas, since a browser draws lines of millions of pixels wrongly.
  const reachM = Math.max(lens.width, lens.height) / lens.scale;
  pen.beginPath();
  replay.set.route.slice(1).forEach(([, x1, y1], i) => {
    const [, x0, y0] = replay.set.route[i];
    const lengthM = Math.hypot(x1 - x0, y1 - y0);
    const nearestM = ((lens.x - x0) * (x1 - x0) + (lens.y - y0) * (y1 - y0)) / lengthM;
    const [from, to] = [Math.max(nearestM - reachM, 0), Math.min(nearestM + reachM, lengthM)];
    const at = (m) => toPixels(lens, { x: x0 + (x1 - x0) * m / lengthM, y: y0 + (y1 - y0) * m / lengthM });
    if (!(from < to)) return;
    pen.moveTo(...at(from));
    pen.lineTo(...at(to));
  });
  const lineWidth = Math.max(1.5 * replay.set.width_m * lens.scale, 3);
  Object.assign(pen, { strokeStyle: themeColour("road"), lineWidth, lineCap: "round" });
  pen.stroke();
}

// Posts beside the road, without which cars on a straight would seem to stand still.
function postsDraw(pen, replay, lens, aroundM, stepM) {
  const { route, closed, width_m: widthM } = replay.set;
  const lengthM = route[route.length - 1][0];
  const reach = Math.ceil(lens.width / lens.scale / stepM);
  Object.assign(pen, { fillStyle: themeColour("quiet"), textAlign: "center" });
  for (let post = -reach; post <= reach; post++) {
    const s = (Math.round(aroundM / stepM) + post) * stepM;
    const [x, y] = toPixels(lens, replay.place(s, -widthM - 14 / lens.scale));
    if (s >= 0 && (closed ? Math.abs(s - aroundM) < lengthM / 2 : s <= lengthM))
      pen.fillText(`${s.toLocaleString("en")} m`, x, y);
  }
}

function linksDraw(pen, replay, lens, poses) {
  const [whole, lost] = [themeColour("quiet"), themeColour("bad")];
  poses.forEach((pose, car) => pose && replay.set.senders[car].forEach((sender, link) => {
    if (!poses[sender]) return;
    const [[x0, y0], [x1, y1]] = [toPixels(lens, poses[sender]), toPixels(lens, pose)];
    const loss = pose.losses[link];
    const spanPx = Math.hypot(x1 - x0, y1 - y0); // an arc clears the cars, and stays in sight
    const bow = Math.max(Math.min(0.35 * spanPx, 160), 2 * replay.set.width_m * lens.scale) / spanPx;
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

function carDraw(pen, replay, lens, pose, car) {
  const [length, width] = [replay.set.length_m, replay.set.width_m].map((m) => m * lens.scale / 2);
  const [x, y] = toPixels(lens, pose);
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
  pen.fillStyle = seriesColour(car, replay.cars.length);
  pen.fill();
  pen.restore();
  if (width < 5.5) return;
  Object.assign(pen, { fillStyle: inkOn(pen, seriesColour(car, replay.cars.length)), textAlign: "center" });
  pen.fillText(String(car), x, y);
}

function contactDraw(pen, replay, lens, contact, t) {
  const pose = replay.pose(contact.car, contact.t);
  const ahead = replay.set.length_m / 2;
  const [x, y] = toPixels(lens, {
    x: pose.x + ahead * Math.cos(pose.heading), y: pose.y + ahead * Math.sin(pose.heading),
  });
  pen.beginPath();
  for (let corner = 0; corner < 16; corner++) {
    const radius = corner % 2 ? 6 : 13;
    pen.lineTo(x + radius * Math.cos(corner * Math.PI / 8), y + radius * Math.sin(corner * Math.PI / 8));
  }
  pen.closePath();
  Object.assign(pen, { fillStyle: themeColour("bad"), strokeStyle: themeColour("ink"), lineWidth: 1 });
  if (t >= contact.t) pen.fill();
  pen.stroke();
}

// Returns the length that it shows, in metres.
function scaleBarDraw(pen, lens) {
  const mostM = 130 / lens.scale;
  const decade = 10 ** Math.floor(Math.log10(mostM));
  const lengthM = decade * [5, 2, 1].find((times) => times * decade <= mostM);
  Object.assign(pen, { fillStyle: themeColour("quiet"), textAlign: "left" });
  pen.fillRect(4, lens.height - 6, lengthM * lens.scale, 2);
  pen.fillText(figure(lengthM, "m"), 4, lens.height - 16);
  return lengthM;
}

// `view` is "route", "platoon", or a car's position.
function sceneDraw(canvas, replay, contacts, t, view) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: `bold 11px ${Chart.defaults.font.family}`, textBaseline: "middle" });
  const poses = replay.cars.map((_, car) => replay.pose(car, t));
  const followed = poses[view] ? Number(view) : poses.findIndex(Boolean);
  const lens = view === "route" ? routeLens(replay, width, height)
    : platoonLens(replay, poses[view] ? [poses[view]] : poses.filter(Boolean), width, height);
  roadDraw(pen, replay, lens);
  const frames = replay.cars[followed];
  const aroundM = frames[stretchOf(frames, (frame) => frame.t, t)].s;
  const barM = scaleBarDraw(pen, lens);
  if (view !== "route" || !replay.set.closed) postsDraw(pen, replay, lens, aroundM, 2 * barM);
  linksDraw(pen, replay, lens, poses);
  poses.forEach((pose, car) => pose && carDraw(pen, replay, lens, pose, car));
  contacts.forEach((contact) => contactDraw(pen, replay, lens, contact, t));
}
