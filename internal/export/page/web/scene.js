// Works out all that the parts of the page show, and keeps what a change of state leaves as it was.

import { Boxes } from "#page/boxes.js";
import { selectCosts, sumByKey } from "#page/costs.js";
import { findMatches } from "#page/search.js";

/** @import { Box } from "#page/boxes.js" */
/** @import { Costs, Row } from "#page/costs.js" */
/** @import { Profile } from "#page/profile.js" */
/** @import { Selection, State } from "#page/state.js" */

/**
 * @typedef {object} Scene
 * @property {Profile} profile
 * @property {State} state
 * @property {string} unit Of the event's weights.
 * @property {Costs} costs
 * @property {Row[]} functions Their keys index the profile's functions.
 * @property {Boxes} boxes
 * @property {Box} zoomed
 * @property {Uint8Array | null} matches By function, while there is a search.
 */

/**
 * A part that has not changed is the same object as in the previous scene.
 * @param {Profile} profile
 * @param {State} state
 * @param {Scene} [previous]
 * @returns {Scene}
 */
export function makeScene(profile, state, previous) {
  const { tree } = profile;
  const kept = previous && selectionKey(previous.state) === selectionKey(state) ? previous : undefined;
  const costs = kept?.costs ?? selectCosts(profile, state);
  const boxes = kept?.boxes.inverted === state.inverted ? kept.boxes : new Boxes(profile, costs, state.inverted);
  return {
    profile,
    state,
    unit: profile.events[state.event].unit,
    costs,
    functions: kept?.functions ?? sumByKey(profile, costs, costs.nodes, (node) => tree.function[node]),
    boxes,
    zoomed: boxes.find(state.zoom),
    matches: previous?.state.search === state.search ? previous.matches : findMatches(profile, state.search),
  };
}

/** @param {Selection} selection */
function selectionKey({ event, threads, labels, from, to }) {
  return JSON.stringify([event, threads, labels, from, to]);
}
