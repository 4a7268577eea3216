// Answering a request. It takes no press and no key that was meant for something else.
import { byId } from "../dom.js";
import { isPressing, MOMENT_MS } from "../presses.js";
import { isComposing } from "../suggestions.js";
import { giveBack } from "./composer.js";
import { draft, keepDraft } from "./drafts.js";
import { onJump } from "./scrolling.js";
import { isGone, waitingRequest, watch } from "./store.js";
import { moveFocusOutOf } from "./transcript.js";

const KEYS = { y: "once", a: "chat", n: "deny" };
const list = byId("events");
let request = null;
let isArmed = false;
let isAnswered = false;
let arming;

const call = () => request?.closest("[data-call]").dataset.call;

function showButtons() {
  for (const button of request?.querySelectorAll("[data-answer]") ?? []) button.disabled = !isArmed || isAnswered || isGone();
}

function arm() {
  clearTimeout(arming);
  isArmed = true;
  showButtons();
}

/** The buttons are off until they have stood still for a moment, with no press under way. */
function disarm() {
  clearTimeout(arming);
  isArmed = false;
  showButtons();
  if (request) arming = setTimeout(() => (isPressing() ? disarm() : arm()), MOMENT_MS);
}

/** For an answer that was refused, or that may not have arrived. */
export function askAgain() {
  isAnswered = false;
  showButtons();
}

/** To be called when events have been added. */
export function noticeRequest() {
  if (request !== waitingRequest()) {
    request = waitingRequest();
    isAnswered = false;
    disarm();
    if (request && draft.note?.call === call()) request.querySelector("input").value = draft.note.text;
  }
  if (draft.note && draft.note.call !== call()) {
    giveBack(draft.note);
    keepDraft({ note: null });
  }
}

export function answerRequests(send) {
  function answer(choice) {
    const note = choice === "deny" ? request.querySelector("input").value.toWellFormed() : "";
    if (isAnswered || !send({ type: "permission", call: call(), answer: choice, note })) return;
    if (note) keepDraft({ note: null });
    isAnswered = true;
    moveFocusOutOf(request);
    showButtons();
  }

  list.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-answer]:enabled");
    if (button) answer(button.dataset.answer);
  });

  addEventListener("keydown", (event) => {
    if (!request || isComposing(event)) return;
    const isChord = event.ctrlKey || event.metaKey;
    const button = request.querySelector(`[data-answer="${KEYS[event.key]}"]:enabled`);
    if (isChord && event.key === ".") takeTheKeyboard();
    else if (isChord || event.altKey || event.repeat || !request.contains(event.target)) return;
    else if (event.target.matches("input") && event.key === "Enter") answer("deny");
    else if (request.matches(".keyed") && button?.offsetParent) answer(button.dataset.answer);
    else return;
    event.preventDefault();
  });
}

function takeTheKeyboard() {
  request.focus();
  if (document.activeElement !== request) return; // a dialog is open
  request.classList.add("keyed");
  arm();
}

// Letters answer only when the keyboard brought the focus here. After a click, they may be meant for the composer.
list.addEventListener("focusin", ({ target }) => {
  request?.classList.toggle("keyed", request.contains(target) && target.matches(":focus-visible:not(input)"));
});
for (const leaving of ["focusout", "pointerdown"]) list.addEventListener(leaving, () => request?.classList.remove("keyed"));
list.addEventListener("input", ({ target }) => keepDraft({ note: target.value ? { call: call(), text: target.value } : null }));
addEventListener("pointerup", () => isArmed || disarm(), true);
onJump(disarm);
watch("connection", askAgain);
