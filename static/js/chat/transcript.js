// Puts events on the page. The server renders each; a call's parts are gathered into its card.
import { byId, element, fragment } from "../dom.js";
import { addCopyButtons, GrowingReply } from "./reply.js";
import { keepingThePlace } from "./scrolling.js";
import { chat, showError } from "./store.js";

const LABELS = { running: "running…", waiting: "needs permission" };
const LIVE_CHARACTERS = 8000;
const list = byId("events");
const older = byId("older");
let growing = null;
let isStale = false;

export const seen = { first: chat.events[0]?.seq ?? 1, last: 0, isInATurn: false };

function setState(card, state) {
  card.dataset.state = state;
  card.querySelector(".outcome").textContent = LABELS[state] ?? state;
}

/** To the composer, unless that would bring up a phone's keyboard. */
export function moveFocusOutOf(request) {
  if (!request.contains(document.activeElement)) return;
  byId(matchMedia("(hover: none)").matches ? "scroller" : "message").focus({ preventScroll: true });
}

function closeRequest(card) {
  const request = card.querySelector(":scope > .request");
  if (!request) return;
  moveFocusOutOf(request);
  request.querySelector(".answers").remove();
  card.querySelector(".call-body").append(request);
}

function addToCard(card, event, node) {
  if (event.type === "permission_request") {
    card.append(node);
    return setState(card, "waiting");
  }
  closeRequest(card);
  card.querySelector(".live")?.remove();
  card.querySelector(".call-body").append(node);
  if (event.type === "permission_answer") return setState(card, event.answer === "deny" ? "denied" : "running");
  if (card.dataset.state !== "denied") setState(card, event.outcome);
  startTheNextCall(card.parentNode);
}

/** The calls of one reply run one after another. */
function startTheNextCall(parent) {
  const next = parent.querySelector('[data-state="queued"], [data-state="running"], [data-state="waiting"]');
  if (next?.dataset.state === "queued") setState(next, "running");
}

/** Gives the event's node, if it has one. */
function place(event, parent, reply) {
  const node = event.html && event.type !== "plan" && addCopyButtons(fragment(event.html)).firstElementChild;
  if (!node) return null;
  // Only a message to the model is sent again, and a failed command leaves that offer standing.
  if (node.matches(".again") && [...parent.querySelectorAll(".said")].at(-1)?.matches(".command")) return null;
  node.dataset.seq = event.seq;
  if (chat.isAuthor && node.querySelector("[data-file]")) import("./files.js").then(({ linkSoon }) => linkSoon());
  if (event.call && event.type !== "tool_call") {
    const card = [...parent.querySelectorAll(`[data-call="${CSS.escape(event.call)}"]`)].at(-1);
    if (card) addToCard(card, event, node);
    else parent.append(node); // an imported log may lack the call
  } else if (reply) {
    reply.finish(node);
  } else {
    parent.append(node);
    if (event.call) {
      node.classList.toggle("together", node.previousElementSibling?.dataset.seq === String(event.seq - 1) && "call" in node.previousElementSibling.dataset);
      setState(node, "queued");
      startTheNextCall(parent);
    }
  }
  return node;
}

export function addEvent(event) {
  seen.last = event.seq;
  seen.isInATurn = event.type !== "turn_end";
  const reply = growing;
  growing = null;
  if (event.type === "assistant_message") return place(event, list, reply);
  reply?.finish(null);
  return place(event, list);
}

/** After a reconnection the server sends the reply so far from its start. */
export function expectARecap() {
  isStale = true;
}

export function addDelta(frame) {
  if (isStale) {
    growing?.finish(null);
    growing = null;
    list.querySelector(".live")?.remove();
    isStale = false;
  }
  if (frame.type === "output_delta") return addOutput(frame);
  if (!growing) list.append((growing = new GrowingReply()).node);
  if (frame.type === "delta") growing.add(frame);
  else growing.think(frame.text);
}

function addOutput({ text, whole }) {
  const card = list.querySelector('[data-state="running"]');
  const live = card?.querySelector(".live") ?? card?.appendChild(element("pre", { class: "live", tabindex: 0 }));
  if (!live) return;
  live.textContent = (whole ? text : live.textContent + text).slice(-LIVE_CHARACTERS);
  live.scrollTop = live.scrollHeight;
}

async function showOlder() {
  if (older.disabled || older.hidden) return;
  older.disabled = true;
  try {
    const { events } = await (await fetch(`/chats/${chat.id}/before/${seen.first}`)).json();
    const page = new DocumentFragment();
    for (const event of events) place(event, page);
    seen.first = events[0]?.seq ?? 1;
    keepingThePlace(() => {
      list.prepend(page);
      older.hidden = seen.first === 1;
    });
    list.dispatchEvent(new Event("older"));
  } catch {
    showError("The earlier messages could not be loaded. Try again.");
  }
  older.disabled = false;
}

older.hidden = seen.first === 1;
older.onclick = showOlder;
byId("scroller").addEventListener("scroll", ({ target }) => target.scrollTop < 400 && showOlder());
