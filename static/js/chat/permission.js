// Answering a request. It never takes the focus by itself, so no key meant for the composer answers it.
import { byId } from "../dom.js";
import { isComposing } from "../suggestions.js";

const KEYS = { y: "once", a: "chat", n: "deny" };

export function answerRequests(send) {
  function answer(request, choice) {
    const note = choice === "deny" ? request.querySelector("input").value.toWellFormed() : "";
    send({ type: "permission", call: request.closest("[data-call]").dataset.call, answer: choice, note });
  }

  byId("events").addEventListener("click", (event) => {
    const button = event.target.closest("[data-answer]");
    // The second click of a double click could land on the next request.
    if (button && event.detail < 2) answer(button.closest(".request"), button.dataset.answer);
  });

  addEventListener("keydown", (event) => {
    const request = document.querySelector(".call > .request");
    if (!request || isComposing(event)) return;
    const isChord = event.ctrlKey || event.metaKey;
    if (isChord && event.key === ".") request.focus();
    else if (isChord || event.altKey || event.repeat || !request.contains(event.target)) return;
    else if (event.target.matches("input") && event.key === "Enter") answer(request, "deny");
    else if (event.target.matches("input") || !KEYS[event.key]) return;
    else if (request.querySelector(`[data-answer="${KEYS[event.key]}"]`)?.offsetParent) answer(request, KEYS[event.key]);
    event.preventDefault();
  });
}
