// Colours that colour-blind readers can tell apart, on a light page and on a dark one.

// Okabe and Ito's palette, without its black and its pale yellow.
const DISTINCT = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999"];
// Stops of van der Walt and Smith's viridis, whose lightness rises evenly.
const RAMP = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];

function rampColour(share) {
  const at = clamp(share, 0, 1) * (RAMP.length - 1);
  const below = Math.min(Math.floor(at), RAMP.length - 2);
  const mixed = RAMP[below].map((part, i) => part + (RAMP[below + 1][i] - part) * (at - below));
  return `rgb(${mixed.map(Math.round).join(",")})`;
}

// More than the palette holds go in order along the part of the ramp that shows on either page.
function seriesColour(index, count) {
  return count <= DISTINCT.length ? DISTINCT[index] : rampColour(0.35 + 0.6 * index / (count - 1));
}

// One of those in page.css.
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
