// Starts the page. Every action changes the address, and the page then shows what the address says.

import { connectControls, showControls, showLabels } from "#page/controls.js";
import { byId } from "#page/dom.js";
import { Flame } from "#page/flame.js";
import { listedFunctions, markChosen, showFunctions } from "#page/functions.js";
import { showHeader } from "#page/header.js";
import { showInspector } from "#page/inspector.js";
import { legend } from "#page/paint.js";
import { decodeProfile } from "#page/profile.js";
import { makeScene } from "#page/scene.js";
import { describeMatches } from "#page/search.js";
import { formatState, parseState } from "#page/state.js";
import { Timeline } from "#page/timeline.js";

/** @import { Profile } from "#page/profile.js" */
/** @import { Scene } from "#page/scene.js" */
/** @import { Navigate } from "#page/state.js" */

/** @param {Profile} profile */
function start(profile) {
  const stateInAddress = () => parseState(location.hash.slice(1), profile);
  let scene = makeScene(profile, stateInAddress());
  /** The first function of the table, whose details show until the user chooses another. */
  let firstListed = -1;

  /** @type {Navigate} */
  const navigate = (changes, { replace = false } = {}) => {
    const fragment = "#" + formatState({ ...scene.state, ...changes }, profile);
    if (replace || fragment === (location.hash || "#")) history.replaceState(null, "", fragment);
    else history.pushState(null, "", fragment);
    follow();
  };
  const flame = new Flame(scene, navigate);
  const timeline = new Timeline(profile, scene.state, navigate);

  function follow() {
    const previous = scene;
    scene = makeScene(profile, stateInAddress(), previous);
    show(previous);
  }

  /**
   * Redraws the parts that differ from the previous scene's.
   * @param {Scene} [previous]
   */
  function show(previous) {
    const { state } = scene;
    const isNewSelection = scene.costs !== previous?.costs;
    const isNewSearch = scene.matches !== previous?.matches;
    showControls(scene);
    if (isNewSelection) {
      showLabels(scene, navigate);
      timeline.show(state);
    }
    if (isNewSelection || isNewSearch) byId("matches").textContent = describeMatches(scene);
    if (isNewSearch || scene.zoomed !== previous?.zoomed) flame.show(scene);
    if (isNewSelection || isNewSearch || state.sort !== previous?.state.sort) {
      const rows = listedFunctions(scene);
      firstListed = rows[0]?.key ?? -1;
      showFunctions(scene, rows, navigate);
    }
    const chosen = state.chosen >= 0 ? state.chosen : firstListed;
    markChosen(chosen);
    showInspector(scene, chosen, navigate);
  }

  showHeader(profile);
  byId("legend").append(...legend(profile));
  connectControls(profile, navigate);
  byId("app").hidden = false;
  show();
  addEventListener("popstate", follow);
}

try {
  start(await decodeProfile(byId("profile").textContent));
  byId("loading").remove();
} catch (error) {
  byId("loading").textContent = `This page cannot be shown. It is damaged, or the browser is too old: ${error}`;
  throw error;
}
