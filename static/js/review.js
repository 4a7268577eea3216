// The review page: its filter and keys, and the parts that it joins.
import { matcher } from "./matching.js";
import { describe, focusDecision, ticks } from "./review/bar.js";
import { restoreDraft, saveDraft } from "./review/draft.js";
import { jumpTo } from "./review/texts.js";

const items = [...document.querySelectorAll("[data-item]")];
const outline = [...document.querySelectorAll(".outline li")];
const parts = document.querySelectorAll("[data-part]");
const folds = document.querySelectorAll(".settled");
const filter = document.querySelector("[data-filter]");
const shownLinks = () => outline.filter((line) => !line.hidden).map((line) => line.firstElementChild);

/** The outline is one stop for the Tab key, and the arrow keys move inside it. */
function makeTabStop(link) {
  for (const line of outline) line.firstElementChild.tabIndex = line.contains(link) ? 0 : -1;
}

function applyFilter() {
  const matches = matcher(filter?.value ?? "");
  items.forEach((item, index) => {
    const badges = [...item.querySelectorAll(".badge")].map((badge) => badge.textContent);
    item.hidden = outline[index].hidden = !matches([item.dataset.search, ...badges].join(" "));
  });
  for (const part of parts) part.hidden = !part.querySelector(":is([data-item], .outline li):not([hidden])");
  // Neither what was searched for nor what is ticked may stay out of sight.
  for (const fold of folds) fold.open ||= Boolean(filter?.value || fold.querySelector('[name="item"]:checked'));
  document.querySelector("[data-none]")?.toggleAttribute("hidden", shownLinks().length > 0);
  makeTabStop(shownLinks()[0] ?? null);
  describe();
}

/** Those of the button's group, or else all. */
function ticksFor(button) {
  const group = button.closest("[data-part]") ?? document;
  return ticks.filter((tick) => group.contains(tick));
}

function changed() {
  describe();
  saveDraft();
}

filter?.addEventListener("input", applyFilter);
document.querySelector("main").addEventListener("input", changed);

addEventListener("click", (event) => {
  const finding = event.target.closest(".findings a");
  const line = event.target.closest(".outline li a");
  if (line) {
    document.querySelector(line.hash).closest(".settled")?.toggleAttribute("open", true);
  } else if (finding) {
    event.preventDefault();
    jumpTo(finding);
  } else if (event.target.dataset.tick === "all") {
    for (const tick of ticksFor(event.target)) tick.checked ||= !tick.disabled && !tick.closest(".settled:not([open])");
    changed();
  } else if (event.target.dataset.tick === "none") {
    for (const tick of ticksFor(event.target)) tick.checked = false;
    changed();
  } else if ("toDecision" in event.target.dataset) {
    focusDecision();
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches('[name="item"], [name="decision"]')) {
    // Only the button that says what will happen submits.
    event.preventDefault();
    focusDecision();
  } else if (event.target.matches(".outline li a")) {
    const links = shownLinks();
    const at = links.indexOf(event.target);
    const next = links[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    makeTabStop(next);
    next.focus();
  }
});

restoreDraft();
applyFilter();
addEventListener("pageshow", applyFilter);
