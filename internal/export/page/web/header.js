// The top of the page: the recording's name, and what the run has to say about its result.

import { byId, make } from "#page/dom.js";

/** @import { Profile } from "#page/profile.js" */

const CONDITIONS = [
  { name: "whole and checked", meaning: "Stacks in which every link is shown to be right, up to the thread's start." },
  { name: "marked", meaning: "Stacks that have a placeholder for frames that are not known." },
  { name: "unchecked", meaning: "Stacks with no placeholder, but with a link that nothing shows to be right." },
];

/** @param {Profile} profile */
export function showHeader({ summary, comparison }) {
  document.title = `${summary.name} – stackmend`;
  byId("name").textContent = summary.name;
  byId("name").title = summary.name;
  summary.shares?.forEach((share, i) => {
    const { name, meaning } = CONDITIONS[i];
    byId("shares").append(make("li", { title: meaning }, make("b", {}, share), " ", name));
  });
  byId("remarks").append(
    ...remarks("Comparison", comparison ? [comparison.explanation] : []),
    ...remarks("Finding", comparison?.findings),
    ...remarks("Warning", summary.warnings),
    ...remarks("Advice", summary.advice),
  );
}

/**
 * @param {string} kind
 * @param {string[]} [texts]
 */
function remarks(kind, texts = []) {
  return texts.map((text) =>
    make("li", { className: kind.toLowerCase() }, make("b", {}, kind), make("span", {}, text)),
  );
}
