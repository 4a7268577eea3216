// Undo, Redo and Send again.
import { byId } from "../dom.js";
import { send } from "./composer.js";
import { chat, isGone, watch } from "./store.js";
import { seen } from "./transcript.js";

const list = byId("events");

export function showOffers() {
  for (const { dataset } of list.querySelectorAll("[data-of]")) {
    for (const card of list.querySelectorAll(`[data-turn="${CSS.escape(dataset.of)}"]`)) {
      card.dataset.offers = dataset.offers;
      card.querySelector(".badge").textContent = dataset.badge;
    }
  }
  const mustWait = seen.isInATurn || chat.connection === "reconnecting" || isGone();
  for (const button of list.querySelectorAll("[data-command]")) button.disabled = mustWait;
}

list.addEventListener("click", ({ target }) => {
  const command = target.closest("[data-command]")?.dataset.command;
  // Every tab that shows the same events makes the same key, so the command runs once.
  if (command) send(`/${command}`, `${command.replace(" ", "-")}-after-${seen.last}`);
});
list.addEventListener("older", showOffers);
watch("connection", showOffers);
