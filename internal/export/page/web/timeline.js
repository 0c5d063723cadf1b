// The strips of activity. Dragging across them picks a time, and clicking one picks its threads.

import { tracksOf } from "#page/activity.js";
import { chart } from "#page/chart.js";
import { byId, cssPercent, make, refill } from "#page/dom.js";
import { percent } from "#page/format.js";
import { formatSeconds } from "#page/state.js";
import { stepThroughRows } from "#page/table.js";

/** @import { Track } from "#page/activity.js" */
/** @import { Profile } from "#page/profile.js" */
/** @import { Navigate, State } from "#page/state.js" */

const TRACKS_AT_ONCE = 100;
const LEAST_DRAG_PIXELS = 4;

export class Timeline {
  #list = byId("tracks");
  #axis = byId("axis");
  #profile;
  #navigate;
  #state;
  /** What the tracks were made for. */
  #key = "";
  /** @type {Track[]} */
  #tracks = [];
  #shownCount = TRACKS_AT_ONCE;

  /**
   * @param {Profile} profile
   * @param {State} state
   * @param {Navigate} navigate
   */
  constructor(profile, state, navigate) {
    this.#profile = profile;
    this.#state = state;
    this.#navigate = navigate;
    this.#list.onkeydown = stepThroughRows;
    this.#axis.onpointerdown = (event) => this.#drag(event);
    new ResizeObserver(() => this.#drawAxis()).observe(this.#axis);
  }

  /** @param {State} state */
  show(state) {
    this.#state = state;
    const key = JSON.stringify([state.event, state.labels]);
    if (key !== this.#key) {
      this.#key = key;
      this.#tracks = tracksOf(this.#profile, state);
      this.#drawTracks();
    }
    const picked = new Set(state.threads);
    this.#list.querySelectorAll(".track").forEach((row, i) => {
      const { threads } = this.#tracks[i];
      row.classList.toggle("left-out", picked.size > 0 && !threads.some((thread) => picked.has(thread)));
      row.querySelector("button")?.setAttribute("aria-pressed", String(threads.every((thread) => picked.has(thread))));
    });
    this.#shade(state.from, state.to);
  }

  #drawTracks() {
    const tracks = this.#tracks.slice(0, this.#shownCount);
    // Tracks of one kind share a scale, so that their heights can be compared.
    const peaks = { all: 0, process: 0, thread: 0 };
    for (const { kind, bins } of tracks) peaks[kind] = Math.max(peaks[kind], ...bins);
    const rows = tracks.map((track, i) => this.#row(track, i, peaks[track.kind]));
    const left = this.#tracks.length - tracks.length;
    if (left > 0) {
      const showMore = () => {
        this.#shownCount += TRACKS_AT_ONCE;
        this.#drawTracks();
        this.show(this.#state);
      };
      rows.push(make("li", {}, make("button", { className: "more", onclick: showMore }, `Show more (${left} left)`)));
    }
    refill(this.#list, ...rows);
  }

  /**
   * @param {Track} track
   * @param {number} index
   * @param {number} peak
   */
  #row(track, index, peak) {
    const button = make(
      "button",
      { id: `track-${index}`, title: `${track.name} ${track.id}`, tabIndex: index === 0 ? 0 : -1 },
      make("span", { className: "title" }, track.name),
      make("small", {}, track.id),
      make("span", { className: "figure" }, percent(track.weight, this.#tracks[0].weight)),
    );
    button.onclick = (event) => this.#pick(track, event);
    const strip = make("div", { className: "strip" }, chart(track, peak));
    strip.onpointerdown = (event) => this.#drag(event, track);
    return make("li", { className: `track ${track.kind}` }, button, strip);
  }

  /**
   * Picks a track's threads alone or, with a modifier key, adds or removes them.
   * @param {Track} track
   * @param {MouseEvent} event
   */
  #pick(track, event) {
    const picked = new Set(this.#state.threads);
    const wasPicked = track.threads.every((thread) => picked.has(thread));
    const keepsOthers = event.ctrlKey || event.metaKey || event.shiftKey;
    const isOnlyPick = wasPicked && picked.size === track.threads.length;
    if (!keepsOthers) picked.clear();
    for (const thread of track.threads) {
      if (keepsOthers ? wasPicked : isOnlyPick) picked.delete(thread);
      else picked.add(thread);
    }
    this.#navigate({ threads: track.kind === "all" ? [] : [...picked].sort((a, b) => a - b) });
  }

  /**
   * @param {PointerEvent} start
   * @param {Track} [track]
   */
  #drag(start, track) {
    const element = start.currentTarget;
    if (start.button !== 0 || !(element instanceof HTMLElement)) return;
    const { duration } = this.#profile;
    const { left, width } = element.getBoundingClientRect();
    // Times are rounded to about a pixel, so that they can be typed after --from and --to.
    const step = 10 ** Math.max(0, Math.floor(Math.log10(duration / width)));
    /** @param {PointerEvent} event */
    const timeAt = (event) => Math.round((((event.clientX - left) / width) * duration) / step) * step;
    /** @param {PointerEvent} event */
    const rangeTo = (event) => {
      const to = Math.max(timeAt(start), timeAt(event));
      return { from: Math.max(0, Math.min(timeAt(start), timeAt(event))), to: to >= duration ? Infinity : to };
    };
    /** @param {PointerEvent} event */
    const isDrag = (event) => duration > 0 && Math.abs(event.clientX - start.clientX) >= LEAST_DRAG_PIXELS;

    element.setPointerCapture(start.pointerId);
    element.onpointermove = (event) => {
      if (isDrag(event)) this.#shade(rangeTo(event).from, rangeTo(event).to);
    };
    element.onpointerup = (event) => {
      if (isDrag(event)) this.#navigate(rangeTo(event));
      else if (track) this.#pick(track, event);
    };
    element.onlostpointercapture = () => {
      element.onpointermove = null;
      element.onpointerup = null;
      this.#shade(this.#state.from, this.#state.to);
    };
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #shade(from, to) {
    const duration = this.#profile.duration || 1;
    const timeline = byId("timeline");
    timeline.classList.toggle("ranged", from > 0 || to < Infinity);
    timeline.style.setProperty("--from", cssPercent(Math.min(1, from / duration)));
    timeline.style.setProperty("--to", cssPercent(Math.min(1, to / duration)));
  }

  #drawAxis() {
    const { duration } = this.#profile;
    if (duration === 0) {
      this.#axis.replaceChildren(make("span", {}, "These samples have no times."));
      return;
    }
    const labelPixels = 70;
    const leastStep = Math.max(1, (duration * labelPixels) / Math.max(labelPixels, this.#axis.clientWidth));
    const power = 10 ** Math.floor(Math.log10(leastStep));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= leastStep) ?? 10);
    const ticks = [];
    for (let time = 0; time < duration - leastStep / 2; time += step) {
      const tick = make("span", {}, `${formatSeconds(time)}s`);
      tick.style.left = cssPercent(time / duration);
      ticks.push(tick);
    }
    this.#axis.replaceChildren(...ticks);
  }
}
