// One moment of the traffic on a network, drawn to scale.

// A light also has a shape of its own, by its number of corners, for those to whom these look alike.
const LAMPS = { green: ["#00b050", 24], amber: ["#ffbf00", 3], red: ["#e3122c", 4] };
const RULE_TINTS = { priority: "#0072b2", arrival: "#009e73", stop: "#d55e00", lights: "#e69f00",
  none: "#cc79a7" };
const [MOVING_COLOUR, STANDING_COLOUR] = ["#2b8ccc", "#b04fc0"];
const MOST_COLOURED_CARS = 16; // more are told apart only by whether they move
const FRESH_CONTACT_S = 1;

function roadsStroke(pen, viewport, roads, style) {
  pen.beginPath();
  for (const { corners } of roads) {
    pen.moveTo(...toPixels(viewport, corners[0]));
    for (const corner of corners.slice(1)) pen.lineTo(...toPixels(viewport, corner));
  }
  Object.assign(pen, { lineCap: "round", lineJoin: "round", ...style });
  pen.stroke();
}

function stopLineTrace(pen, scene, viewport, approach) {
  const half = Math.max(0.65 * scene.width_m * viewport.scale, 2.5);
  const deep = Math.max(0.06 * scene.length_m * viewport.scale, 2);
  shapeTrace(pen, viewport, approach, [[0, half], [deep, half], [deep, -half], [0, -half]]);
}

// What does not change with time.
function mapDraw(pen, map, viewport) {
  const { scene } = map;
  const lineWidth = Math.max(1.3 * scene.width_m * viewport.scale, 1.5);
  const roads = map.roads.filter((road) => isInSight(viewport, road.box, scene.length_m));
  roadsStroke(pen, viewport, roads, { strokeStyle: themeColour("road"), lineWidth });
  for (const [rule, strokeStyle] of Object.entries(RULE_TINTS))
    roadsStroke(pen, viewport, roads.filter(({ junction }) => junction && junction.rule === rule),
      { strokeStyle, globalAlpha: 0.2 });
  pen.globalAlpha = 1;
  if (scene.length_m * viewport.scale < 8) return;
  const arrow = [[-lineWidth / 4, lineWidth / 4], [0, 0], [-lineWidth / 4, -lineWidth / 4]];
  pen.beginPath();
  for (const lane of roads.filter((road) => road.isLane))
    shapeTrace(pen, viewport, map.place([lane], lane.length / 2), arrow);
  Object.assign(pen, { strokeStyle: themeColour("quiet"), lineWidth: 1 });
  pen.stroke();
  pen.beginPath();
  map.approaches.filter(({ junction }) => !["lights", "none"].includes(junction.rule))
    .forEach((approach) => stopLineTrace(pen, scene, viewport, approach));
  Object.assign(pen, { fillStyle: themeColour("quiet"), textAlign: "center" });
  pen.fill();
  if (scene.length_m * viewport.scale < 16) return;
  map.junctions.forEach((junction) => pen.fillText(junction.rule, ...toPixels(viewport, junction)));
}

// A stop line in the light's colour, and where there is room a lamp at its right.
function lightsDraw(pen, replay, viewport, t) {
  const { scene, map } = replay;
  const widthPx = scene.width_m * viewport.scale;
  const radius = Math.min(0.35 * widthPx, 9);
  for (const approach of map.lights) {
    const light = isInSight(viewport, [approach, approach], scene.length_m) && replay.light(approach, t);
    if (!light) continue;
    const [colour, count] = LAMPS[light];
    const corner = (_, i) => [radius * Math.cos(2 * Math.PI * (i + 0.5) / count),
      radius * Math.sin(2 * Math.PI * (i + 0.5) / count) - 0.65 * widthPx - radius];
    pen.beginPath();
    stopLineTrace(pen, scene, viewport, approach);
    if (radius >= 2.5) shapeTrace(pen, viewport, approach, Array.from({ length: count }, corner));
    pen.fillStyle = colour;
    pen.fill();
  }
}

function platoonsDraw(pen, viewport, poses) {
  pen.beginPath();
  for (const pose of poses.filter((each) => each && poses[each.predecessor])) {
    pen.moveTo(...toPixels(viewport, pose));
    pen.lineTo(...toPixels(viewport, poses[pose.predecessor]));
  }
  Object.assign(pen, { strokeStyle: themeColour("ink"), lineWidth: 2 });
  pen.stroke();
}

function trafficColour({ cars, scene }, car, { speed }) {
  if (cars.length <= MOST_COLOURED_CARS) return seriesColour(car, cars.length);
  return Math.abs(speed) < scene.standing_speed ? STANDING_COLOUR : MOVING_COLOUR;
}

// A ring round the places in which its cars end up, which is dashed until they stand there.
function gridlockDraw(pen, replay, viewport, gridlock, t) {
  const poses = gridlock.vehicles.map((car) => replay.frameLast(car)).filter(Boolean);
  const reachM = greatest([0, ...poses.map(({ x, y }) => Math.hypot(x - gridlock.x, y - gridlock.y))]);
  ringDraw(pen, viewport, gridlock, reachM + replay.scene.length_m, "bad", t < gridlock.t_s ? [4, 6] : []);
}

function trafficDraw(pen, replay, viewport, poses, { contacts, gridlocks }, t) {
  const { scene } = replay;
  // Collisions gather at junctions, where they would hide the cars, so only a fresh one is on top.
  const isFresh = (contact) => t >= contact.t && t < contact.t + FRESH_CONTACT_S;
  contacts.forEach((contact) => starDraw(pen, toPixels(viewport, contact), t >= contact.t, 0.5));
  lightsDraw(pen, replay, viewport, t);
  platoonsDraw(pen, viewport, poses);
  poses.forEach((pose, car) => pose && isInSight(viewport, [pose, pose], scene.length_m)
    && carDraw(pen, scene, viewport, pose, car, trafficColour(replay, car, pose)));
  gridlocks.forEach((gridlock) => gridlockDraw(pen, replay, viewport, gridlock, t));
  contacts.filter(isFresh).forEach((contact) => starDraw(pen, toPixels(viewport, contact), true));
  scaleBarDraw(pen, viewport);
}
