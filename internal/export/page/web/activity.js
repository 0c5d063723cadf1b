// Sums the samples over time, for each process and thread.

import { hasEventAndLabels } from "#page/costs.js";

/** @import { Profile, Thread } from "#page/profile.js" */
/** @import { Selection } from "#page/state.js" */

/**
 * @typedef {object} Track A row of the time line.
 * @property {"all" | "process" | "thread"} kind
 * @property {string} name
 * @property {string} id The pid or the tid, where the input has one.
 * @property {number[]} threads
 * @property {number} weight
 * @property {Float64Array} bins The weight in equal stretches of time.
 * @property {Float64Array} waits The part of that in which the threads were off the CPU.
 */

/**
 * Returns the heaviest process first, and after each process its threads, if it has several.
 * The tracks follow the selection's event and labels, but show all threads and times.
 * @param {Profile} profile
 * @param {Selection} selection
 * @returns {Track[]}
 */
export function tracksOf(profile, selection) {
  const threads = threadTracks(profile, selection);
  const hasSeveralSources = profile.threads.some(({ source }) => source !== profile.threads[0].source);
  /** @type {(track: Track) => Thread} */
  const about = (track) => profile.threads[track.threads[0]];
  // A process may change its name. It is called by that which its heaviest thread knew.
  const byProcess = Map.groupBy(threads, (track) => {
    const { source, pid, process } = about(track);
    return JSON.stringify([source, pid || process]);
  });
  const processes = [...byProcess.values()].map((own) => {
    const { source, process, pid, thread } = about(own[0]);
    let name = process || (pid ? "process" : "samples");
    if (own.length === 1 && thread && thread !== process) name = process ? `${process} / ${thread}` : thread;
    if (hasSeveralSources) name = `${name} in ${source}`;
    return { track: joined("process", name, pid, own), own };
  });
  processes.sort((a, b) => b.track.weight - a.track.weight);
  const tracks = processes.flatMap(({ track, own }) => (own.length > 1 ? [track, ...own] : [track]));
  return processes.length > 1 ? [joined("all", "all processes", "", threads), ...tracks] : tracks;
}

/**
 * @param {Profile} profile
 * @param {Selection} selection
 */
function threadTracks({ samples, sampleCount, groups, threads, duration, comparison }, selection) {
  // Of a comparison, the time line shows what was there on either side, or on one if they are the same.
  const isShown = groups.map(
    (group) => hasEventAndLabels(group, selection) && !(comparison?.sameSamples && group.side > 0),
  );
  const samplesPerBin = 8;
  const binCount = Math.max(20, Math.min(400, Math.floor(sampleCount / samplesPerBin)));
  /** @type {(Track | undefined)[]} */
  const tracks = threads.map(() => undefined);
  const binLength = (duration + 1) / binCount;
  for (let i = 0; i < sampleCount; i++) {
    if (!isShown[samples.group[i]]) continue;
    const { thread, isWait } = groups[samples.group[i]];
    tracks[thread] ??= emptyTrack(threads, thread, binCount);
    const track = tracks[thread];
    track.weight += samples.weight[i];
    if (duration === 0) continue;
    if (isWait) addWait(track, samples.time[i], samples.time[i] + samples.weight[i], binLength);
    else track.bins[Math.floor(samples.time[i] / binLength)] += samples.weight[i];
  }
  return tracks.filter((track) => track !== undefined).sort((a, b) => b.weight - a.weight);
}

/**
 * @param {Thread[]} threads
 * @param {number} index
 * @param {number} binCount
 * @returns {Track}
 */
function emptyTrack(threads, index, binCount) {
  const { thread, tid } = threads[index];
  const [bins, waits] = [new Float64Array(binCount), new Float64Array(binCount)];
  return { kind: "thread", name: thread || "thread", id: tid, threads: [index], weight: 0, bins, waits };
}

/**
 * Spreads a wait over the time that it lasted.
 * @param {Track} track
 * @param {number} from
 * @param {number} to
 * @param {number} binLength
 */
function addWait({ bins, waits }, from, to, binLength) {
  for (let bin = Math.floor(from / binLength); bin < bins.length && bin * binLength < to; bin++) {
    const overlap = Math.min(to, (bin + 1) * binLength) - Math.max(from, bin * binLength);
    bins[bin] += overlap;
    waits[bin] += overlap;
  }
}

/**
 * @param {Track["kind"]} kind
 * @param {string} name
 * @param {string} id
 * @param {Track[]} parts
 * @returns {Track}
 */
function joined(kind, name, id, parts) {
  return {
    kind,
    name,
    id,
    threads: parts.flatMap((part) => part.threads),
    weight: parts.reduce((sum, part) => sum + part.weight, 0),
    bins: parts[0].bins.map((_, i) => parts.reduce((sum, part) => sum + part.bins[i], 0)),
    waits: parts[0].waits.map((_, i) => parts.reduce((sum, part) => sum + part.waits[i], 0)),
  };
}
