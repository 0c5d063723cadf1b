// Draws a track's activity as a picture that stretches to any width.

/** @import { Track } from "#page/activity.js" */

const SVG = "http://www.w3.org/2000/svg";
const LEAST_HEIGHT = 0.08;

/**
 * Time on the CPU is solid, and waiting is pale above it.
 * @param {Track} track
 * @param {number} peak The weight of a bin that has the full height.
 */
export function chart({ bins, waits }, peak) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", `0 0 ${bins.length} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  if (waits.some((weight) => weight > 0)) svg.append(area("waiting", bins, peak));
  const active = bins.map((weight, i) => Math.round(weight - waits[i]));
  svg.append(area("active", active, peak));
  return svg;
}

/**
 * @param {string} style
 * @param {Float64Array} bins
 * @param {number} peak
 */
function area(style, bins, peak) {
  const steps = Array.from(bins, (weight) => {
    const height = weight > 0 ? Math.max(LEAST_HEIGHT, weight / peak) : 0;
    return `V${(1 - height).toFixed(2)}h1`;
  });
  const path = document.createElementNS(SVG, "path");
  path.classList.add(style);
  path.setAttribute("d", `M0 1${steps.join("")}V1z`);
  return path;
}
