// The decision bar. A tick that does not count is disabled, so the button counts just what is sent.
import { byId, plural } from "../dom.js";

const form = byId("decision");
export const ticks = [...document.querySelectorAll('[name="item"]')];

const chosen = () => form.querySelector('[name="decision"]:checked');
const isFilteredOut = (tick) => tick.closest("[data-item]").hidden;
const isSent = (tick) => tick.checked && !tick.disabled;

export const focusDecision = () => chosen().focus({ preventScroll: true });

function matters(tick, choice) {
  if (choice === "chat") return "openToChat" in tick.dataset;
  return choice === "always" || choice === "follow";
}

/** Why the choice cannot be made with these ticks. */
function obstacle(choice, sent, unloaded) {
  if (choice === "follow") {
    const missing = ticks.filter((tick) => "neededToFollow" in tick.dataset && !isSent(tick)).length;
    return missing ? `To follow, show and tick ${plural(missing, "more item")}.` : "";
  }
  return (choice === "always" || choice === "chat") && !sent && !unloaded ? "Tick what you approve." : "";
}

export function describe() {
  if (!form) return;
  const { value: choice, dataset } = chosen();
  for (const tick of ticks) tick.disabled = !matters(tick, choice) || isFilteredOut(tick) || "unreadable" in tick.dataset;
  const sent = ticks.filter(isSent).length;
  const unloaded = choice === "always" ? ticks.filter((tick) => "endsUnticked" in tick.dataset && !isSent(tick)).length : 0;
  const filteredOut = ticks.filter((tick) => tick.checked && matters(tick, choice) && isFilteredOut(tick)).length;
  const blocked = obstacle(choice, sent, unloaded);

  const button = form.querySelector("[data-submit]");
  button.textContent = dataset.action.replace("{}", plural(sent, "item")) + (unloaded ? `, unload ${unloaded}` : "");
  button.disabled = Boolean(blocked);
  byId("decision-note").textContent = blocked || (filteredOut ? `Leaves out ${plural(filteredOut, "ticked item")} that the filter hides.` : "");
  for (const effect of form.querySelectorAll(".effects p")) effect.classList.toggle("chosen", effect.id === `effect-${choice}`);
}
