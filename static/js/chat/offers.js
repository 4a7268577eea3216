// Undo and Send again. Their commands act on the latest turn, so each is offered only while that is the one meant.
import { byId } from "../dom.js";
import { send } from "./composer.js";
import { chat, isGone, watch } from "./store.js";
import { seen } from "./transcript.js";

const list = byId("events");

export function showOffers() {
  const standing = [];
  for (const node of list.querySelectorAll(".changes, .undone-mark")) {
    if (node.matches(".changes")) standing.push(node);
    else standing.pop()?.classList.add("undone");
  }
  for (const card of standing) card.classList.toggle("latest", card === standing.at(-1));
  const mustWait = seen.isInATurn || chat.connection === "reconnecting" || isGone();
  for (const button of list.querySelectorAll("[data-command]")) button.disabled = mustWait;
}

list.addEventListener("click", ({ target }) => {
  const command = target.closest("[data-command]")?.dataset.command;
  // Every tab that shows the same events makes the same key, so the command runs once.
  if (command) send(`/${command}`, `${command}-after-${seen.last}`);
});
list.addEventListener("older", showOffers);
watch("connection", showOffers);
