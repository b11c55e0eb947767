// One moment of a platoon on its route, drawn to scale.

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

// `view` is "route", "platoon", or a car's position.
function routeSceneDraw(canvas, backdrop, replay, contacts, t, view) {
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
