// The text of an item is fetched as the reader comes near it.
import { fragment } from "../dom.js";
import { betweenPresses } from "../presses.js";
import { describe } from "./bar.js";

const loading = new Map();

async function fetchText(place) {
  const response = await fetch(place.dataset.source).catch(() => null);
  const text = response?.ok && !response.redirected ? await response.text().catch(() => null) : null;
  await new Promise(betweenPresses); // the text moves all that is below it
  if (text !== null) {
    place.replaceChildren(fragment(text));
  } else {
    const why = response?.status === 409 ? "This item has changed" : "This item could not be loaded";
    place.firstElementChild.textContent = `${why}. Reload the page to read it.`;
    // What could not be read is not approved.
    for (const tick of place.closest("[data-item]").querySelectorAll('[name="item"]')) {
      tick.checked = false;
      tick.dataset.unreadable = "";
    }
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

export async function jumpTo(link) {
  const place = link.closest("[data-item]").querySelector("[data-source]");
  if (place) await load(place);
  const id = link.hash.slice(1);
  const target = document.getElementById(id) ?? document.getElementById(id.split("-")[0]);
  for (let fold = target; (fold = fold?.parentElement.closest("details")); ) fold.open = true;
  location.hash = target?.id ?? "";
  target?.scrollIntoView({ block: "center" });
}
