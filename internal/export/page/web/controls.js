// The fields and buttons above the time line and the flame graph.

import { byId, make, refill } from "#page/dom.js";
import { amount, count, relativeChange } from "#page/format.js";
import { formatSeconds, isNarrowed, parseSeconds } from "#page/state.js";

/** @import { Profile } from "#page/profile.js" */
/** @import { Scene } from "#page/scene.js" */
/** @import { Navigate } from "#page/state.js" */

const SEARCH_PAUSE_MS = 120;

/**
 * @param {Profile} profile
 * @param {Navigate} navigate
 */
export function connectControls(profile, navigate) {
  const event = byId("event", HTMLSelectElement);
  event.append(...profile.events.map(({ name }) => make("option", {}, name)));
  event.onchange = () => navigate({ event: event.selectedIndex, labels: [] });
  byId("events").hidden = profile.events.length < 2;

  const from = byId("from", HTMLInputElement);
  const to = byId("to", HTMLInputElement);
  from.onchange = () => navigate({ from: parseSeconds(from.value) ?? 0 });
  to.onchange = () => navigate({ to: parseSeconds(to.value) ?? Infinity });
  byId("range").hidden = profile.duration === 0;

  byId("clear").onclick = () => navigate({ threads: [], labels: [], from: 0, to: Infinity });
  byId("top-down").onclick = () => navigate({ inverted: false, zoom: [] });
  byId("inverted").onclick = () => navigate({ inverted: true, zoom: [] });
  byId("unzoom").onclick = () => navigate({ zoom: [] });
  connectSearch(navigate);
}

/** @param {Navigate} navigate */
function connectSearch(navigate) {
  const search = byId("search", HTMLInputElement);
  // Typing a name is one step for Back, however many letters it takes.
  let isTyping = false;
  let timer = 0;
  search.onblur = () => {
    isTyping = false;
  };
  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      navigate({ search: search.value, chosen: -1 }, { replace: isTyping });
      isTyping = document.activeElement === search;
    }, SEARCH_PAUSE_MS);
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    search.select();
    search.focus();
  });
}

/** @param {Scene} scene */
export function showControls(scene) {
  const { state, boxes, zoomed } = scene;
  byId("event", HTMLSelectElement).selectedIndex = state.event;
  byId("from", HTMLInputElement).value = state.from > 0 ? formatSeconds(state.from) : "";
  byId("to", HTMLInputElement).value = state.to < Infinity ? formatSeconds(state.to) : "";
  byId("search", HTMLInputElement).value = state.search;
  byId("top-down").ariaPressed = String(!state.inverted);
  byId("inverted").ariaPressed = String(state.inverted);
  byId("clear", HTMLButtonElement).disabled = !isNarrowed(state);
  byId("unzoom", HTMLButtonElement).disabled = zoomed === boxes.top;
  byId("selected").textContent = describeSelection(scene);
}

/** @param {Scene} scene */
function describeSelection({ profile, state, costs, boxes, unit }) {
  const { now, before } = boxes.top;
  let weight = amount(now, unit);
  if (profile.comparison && !profile.comparison.sameSamples) {
    weight = `${amount(before, unit)} → ${weight} (${relativeChange(before, now)})`;
  }
  return `${weight} of ${profile.events[state.event].name} in ${count(costs.sampleCount, "sample")}`;
}

/**
 * Shows a list of values for each label of the event's samples.
 * @param {Scene} scene
 * @param {Navigate} navigate
 */
export function showLabels({ profile, state }, navigate) {
  const pairs = profile.groups.filter((group) => group.event === state.event).flatMap((group) => group.labels);
  const picked = new Map(state.labels);
  const fields = [...Map.groupBy(pairs, ([key]) => key)].map(([key, own], i) => {
    const values = [...new Set(own.map(([, value]) => value))].sort();
    const list = make("select", { id: `label-${i}` }, make("option", {}, "any"));
    for (const value of values) list.append(make("option", { selected: picked.get(key) === value }, value));
    list.onchange = () => {
      if (list.selectedIndex === 0) picked.delete(key);
      else picked.set(key, values[list.selectedIndex - 1]);
      navigate({ labels: [...picked] });
    };
    return make("label", {}, key, list);
  });
  refill(byId("labels"), ...fields);
}
