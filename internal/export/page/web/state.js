// What the user has picked. It lives in the address, so Back, Forward and a copied link keep it.

/** @import { Profile } from "#page/profile.js" */

/**
 * @typedef {object} Selection The samples that all figures are about.
 * @property {number} event
 * @property {number[]} threads All of them if empty.
 * @property {[string, string][]} labels
 * @property {number} from In nanoseconds after the first sample.
 * @property {number} to Excluded, and Infinity if the selection runs to the end.
 *
 * @typedef {object} View
 * @property {boolean} inverted
 * @property {number[]} zoom The functions from the top of the flame graph to the box that fills it.
 * @property {number} chosen The function whose details are shown, or -1.
 * @property {string} search
 * @property {string} sort The column that orders the functions, or "" for the usual one.
 *
 * @typedef {Selection & View} State
 * @typedef {(changes: Partial<State>, options?: {replace?: boolean}) => void} Navigate
 */

const SECOND = 1e9;

/**
 * Reads the part of an address after the "#". What does not fit this profile is passed over.
 * @param {string} fragment
 * @param {Profile} profile
 * @returns {State}
 */
export function parseState(fragment, profile) {
  const query = new URLSearchParams(fragment);
  /** @type {(key: string, list: unknown[]) => number[]} */
  const indexes = (key, list) => (query.get(key)?.match(/\d+/g) ?? []).map(Number).filter((i) => i < list.length);
  const values = query.getAll("is");
  return {
    event: indexes("event", profile.events)[0] ?? profile.firstEvent,
    threads: indexes("threads", profile.threads),
    labels: query.getAll("label").map((key, i) => [key, values[i] ?? ""]),
    from: parseSeconds(query.get("from") ?? "") ?? 0,
    to: parseSeconds(query.get("to") ?? "") ?? Infinity,
    inverted: query.has("inverted"),
    zoom: indexes("zoom", profile.functions),
    chosen: profile.functions.findIndex((name) => name === query.get("function")),
    search: query.get("search") ?? "",
    sort: query.get("sort") ?? "",
  };
}

/**
 * The inverse of parseState. It leaves out what has its default value.
 * @param {State} state
 * @param {Profile} profile
 */
export function formatState(state, profile) {
  const query = new URLSearchParams();
  if (state.event !== profile.firstEvent) query.set("event", String(state.event));
  if (state.threads.length > 0) query.set("threads", state.threads.join("."));
  for (const [key, value] of state.labels) {
    query.append("label", key);
    query.append("is", value);
  }
  if (state.from > 0) query.set("from", formatSeconds(state.from));
  if (state.to < Infinity) query.set("to", formatSeconds(state.to));
  if (state.inverted) query.set("inverted", "1");
  if (state.chosen >= 0) query.set("function", profile.functions[state.chosen]);
  if (state.search) query.set("search", state.search);
  if (state.sort) query.set("sort", state.sort);
  if (state.zoom.length > 0) query.set("zoom", state.zoom.join("."));
  return query.toString();
}

/**
 * Returns nanoseconds, or undefined if the text is no time.
 * @param {string} text
 */
export function parseSeconds(text) {
  const seconds = Number.parseFloat(text);
  return seconds >= 0 ? Math.round(seconds * SECOND) : undefined;
}

/** @param {number} nanoseconds */
export function formatSeconds(nanoseconds) {
  return (nanoseconds / SECOND).toFixed(9).replace(/\.?0+$/, "");
}

/**
 * @param {Selection} selection
 * @returns {boolean} Whether it leaves out some of its event's samples.
 */
export function isNarrowed({ threads, labels, from, to }) {
  return threads.length > 0 || labels.length > 0 || from > 0 || to < Infinity;
}
