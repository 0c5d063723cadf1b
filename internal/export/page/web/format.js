// Words figures as `stackmend top` does, to the last digit.

const thousands = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/**
 * @param {number} weight
 * @param {string} unit
 */
export function amount(weight, unit) {
  const whole = Math.round(weight);
  if (whole < 0) return "−" + magnitude(-whole, unit);
  return magnitude(Math.abs(whole), unit);
}

/**
 * @param {number} weight
 * @param {string} unit
 */
function magnitude(weight, unit) {
  if (unit !== "nanoseconds") return thousands.format(weight);
  if (weight >= 1e9) return fixed(weight / 1e9, 2) + "s";
  if (weight >= 1e6) return fixed(weight / 1e6, 2) + "ms";
  if (weight >= 1e3) return fixed(weight / 1e3, 2) + "µs";
  return weight === 0 ? "0s" : weight + "ns";
}

/**
 * Is never 0% or 100% by rounding.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  if (part === 0) return "0%";
  if (part === whole) return "100%";
  const share = (100 * part) / (whole > 0 ? whole : 1);
  return share < 0.1 ? "<0.1%" : fixed(Math.min(share, 99.9), 1) + "%";
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${thousands.format(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * @param {number} before
 * @param {number} now
 * @param {string} unit
 */
export function change(before, now, unit) {
  return (Math.round(now - before) > 0 ? "+" : "") + amount(now - before, unit);
}

/**
 * @param {number} before
 * @param {number} now
 */
export function relativeChange(before, now) {
  if (Math.round(now - before) === 0) return "same";
  if (before === 0) return "new";
  if (now === 0) return "gone";
  if (now >= 10 * before) return "×" + thousands.format(now / before);
  const share = (100 * (now - before)) / before;
  const digits = Math.abs(share) < 10 || share < -99 ? 1 : 0;
  return (share > 0 ? "+" : "−") + fixed(Math.abs(Math.max(share, -99.9)), digits) + "%";
}

/**
 * Is toFixed, but for a value exactly between two results, of which Go takes the even one.
 * @param {number} value
 * @param {number} digits
 */
function fixed(value, digits) {
  const isHalfway = (value * 2 ** (digits + 1)) % 2 === 1;
  if (!isHalfway) return value.toFixed(digits);
  const scale = 10 ** digits;
  return ((2 * Math.round((value * scale) / 2)) / scale).toFixed(digits);
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
