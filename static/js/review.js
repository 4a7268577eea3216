// The review page: items load as they come into view, and the bar says what it will do.
import { fragment, plural } from "./dom.js";

const items = [...document.querySelectorAll("[data-item]")];
const outline = [...document.querySelectorAll(".outline li")];
const form = document.getElementById("decision");
const loading = new Map();

async function fetchText(place) {
  const response = await fetch(place.dataset.source).catch(() => null);
  if (response?.ok && !response.redirected) {
    place.replaceChildren(fragment(await response.text()));
  } else {
    const why = response?.status === 409 ? "This item has changed" : "This item could not be loaded";
    place.firstElementChild.textContent = `${why}. Reload the page to read it.`;
    // What could not be read is not approved by default.
    for (const tick of place.closest("[data-item]").querySelectorAll('[name="item"]')) tick.checked = false;
    describe();
  }
  place.classList.remove("unloaded");
}

function load(place) {
  if (!loading.has(place)) loading.set(place, fetchText(place));
  return loading.get(place);
}

const nearView = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => load(entry.target)),
  { rootMargin: "800px" },
);
document.querySelectorAll("[data-source]").forEach((place) => nearView.observe(place));

function describe() {
  if (!form) return;
  const ticked = document.querySelectorAll('[name="item"]:checked').length;
  const action = form.querySelector('[name="decision"]:checked').dataset.action;
  form.querySelector("[data-submit]").textContent = action.replace("{}", plural(ticked, "item"));
}

async function jumpTo(link) {
  const place = link.closest("[data-item]").querySelector("[data-source]");
  if (place) await load(place);
  const id = link.hash.slice(1);
  const target = document.getElementById(id) ?? document.getElementById(id.split("-")[0]);
  for (let fold = target; (fold = fold?.parentElement.closest("details")); ) fold.open = true;
  location.hash = target?.id ?? "";
  target?.scrollIntoView({ block: "center" });
}

addEventListener("change", describe);

addEventListener("click", (event) => {
  const finding = event.target.closest(".findings a");
  if (finding) {
    event.preventDefault();
    jumpTo(finding);
  } else if (event.target.dataset.tick) {
    const all = event.target.dataset.tick === "all";
    for (const tick of document.querySelectorAll('[name="item"]')) tick.checked = all && !tick.closest("[hidden]");
    describe();
  }
});

document.querySelector("[data-filter]")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  items.forEach((item, index) => {
    const text = item.dataset.search.toLowerCase();
    item.hidden = outline[index].hidden = !words.every((word) => text.includes(word));
  });
  document.querySelector("[data-none]").hidden = items.some((item) => !item.hidden);
});

describe();
