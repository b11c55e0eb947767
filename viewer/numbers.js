// Arithmetic and plane geometry that several views share.

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function greatest(values) {
  return values.reduce((most, value) => (value > most ? value : most), -Infinity);
}

function least(values) {
  return -greatest(values.map((value) => -value));
}

// The index of the last item whose key is at most `value`, but short of the very last.
function stretchOf(items, keyOf, value) {
  let [low, high] = [0, items.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (keyOf(items[middle]) <= value) low = middle;
    else high = middle;
  }
  return low;
}

function angleWrap(radians) {
  return Math.atan2(Math.sin(radians), Math.cos(radians));
}

// From 0 to 1, with these slopes at its ends. Between 0 and 3 they never make it go back.
function eased(share, firstSlope, lastSlope) {
  const [first, last] = [firstSlope, lastSlope].map((slope) => clamp(slope || 0, 0, 3));
  return share * share * (3 - 2 * share) + share * (1 - share) * (first * (1 - share) - last * share);
}

// Two opposite corners.
function boxAround(points) {
  const [xs, ys] = [points.map((point) => point.x), points.map((point) => point.y)];
  return [{ x: least(xs), y: least(ys) }, { x: greatest(xs), y: greatest(ys) }];
}
