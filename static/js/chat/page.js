// The chat page: joins the socket to its parts.
import { byId } from "../dom.js";
import { Socket } from "../socket.js";
import { isComposing } from "../suggestions.js";
import { edit, giveBack } from "./composer.js";
import "./connection.js";
import { draft } from "./drafts.js";
import "./heading.js";
import "./list.js";
import "./model.js";
import { showOffers } from "./offers.js";
import { sendUnsent, settle } from "./outbox.js";
import "./queue.js";
import { settleScrolling, toTheEnd } from "./scrolling.js";
import "./skills.js";
import { announce, chat, fork, isGone, showError, update, waitingRequest, watch } from "./store.js";
import { addDelta, addEvent, expectARecap, seen } from "./transcript.js";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
let permission, slowStop;

function showUsage({ tokens = 0, context }) {
  byId("meter").value = tokens && tokens / context;
  byId("tokens").textContent = tokens ? `${compact.format(tokens)} of ${compact.format(context)} tokens` : "0 tokens";
}

function showPlan(plan) {
  update("plan", plan);
  if (plan) import("./plan.js");
}

function take(event) {
  if (event.type === "usage" || event.type === "cleared") showUsage(event);
  byId("opening").hidden = true;
  return addEvent(event);
}

function speak(event, node) {
  if (event.type === "assistant_message") announce(`Loom: ${node.querySelector(".prose")?.textContent ?? ""}`);
  else if (event.type === "permission_request") announce(`Needs permission: ${event.summary}. Press Control and full stop to answer.`);
  else if (event.type === "notice" && !node.matches(".context")) announce(node.innerText.slice(0, 500));
}

async function loadPermission() {
  const loaded = await import("./permission.js");
  if (!permission) (permission = loaded).answerRequests(sendNow);
  permission.noticeRequest();
}

function showControls() {
  if (permission) permission.noticeRequest();
  else if (waitingRequest() || draft.note) loadPermission();
  showOffers();
}

function takeLive(events) {
  for (const event of events) {
    speak(event, take(event));
    if (event.type === "plan") showPlan(event);
    else if (event.type === "cleared" || (event.type === "user_message" && !chat.plan?.left)) showPlan(null);
    if (event.type === "permission_answer" || event.type === "tool_result") settleScrolling();
  }
  showControls();
}

function onFrame(frame) {
  if (frame.type === "events") takeLive(frame.events);
  else if (frame.type.endsWith("delta")) addDelta(frame);
  else if (frame.type === "state" || frame.type === "loaded") update(frame.type, frame);
  else if (frame.type === "accepted") settle(frame.key);
  else if (frame.type === "unqueued") for (const { text, attachments } of frame.messages.reverse()) giveBack({ text, files: attachments });
  else if (frame.type === "error") {
    showError(frame.text);
    if (frame.key) giveBack(settle(frame.key));
    else permission?.askAgain();
  }
}

function onState(state) {
  update("connection", state);
  if (state !== "open") return;
  expectARecap();
  sendUnsent(socket);
}

function sendNow(frame) {
  const isSent = socket.send(frame);
  if (!isSent && !isGone()) showError("That did not go: the page is reconnecting. Try again in a moment.");
  return isSent;
}

function showActivity() {
  const isOpen = chat.state.state !== "idle" && !isGone();
  // Most stops take a moment. One that must first record many changes says so.
  if (isOpen && chat.state.stopping) slowStop ??= setTimeout(showSlowStop, 700);
  else {
    slowStop = clearTimeout(slowStop);
    byId("stopping").hidden = true;
  }
  byId("stop").hidden = !isOpen;
  byId("working").classList.toggle("on", isOpen && chat.state.state === "running" && byId("stopping").hidden);
}

function showSlowStop() {
  byId("stopping").hidden = false;
  showActivity();
}

/** In any other field, and in whatever is open, Esc has a meaning of its own. */
function meansStop(event) {
  if (event.key !== "Escape" || event.repeat || event.defaultPrevented || isComposing(event)) return false;
  return !event.target.matches("input, select") && !document.querySelector("dialog[open], :popover-open, #editing:not([hidden])");
}

byId("opening").hidden = false;
if (chat.usage) showUsage(chat.usage);
chat.events.forEach(take);
showPlan(chat.plan);
showControls();
toTheEnd();
const socket = new Socket(() => `/ws/chats/${chat.id}/page?after=${seen.last}`, onFrame, onState);
watch("state", showActivity);
watch("connection", showActivity);

const stop = () => sendNow({ type: "stop", unqueue: true });
byId("stop").onclick = stop;

addEventListener("keydown", (event) => {
  if (meansStop(event) && chat.isAuthor && chat.state.state !== "idle") stop();
});

byId("events").addEventListener("click", ({ target }) => {
  const node = target.closest("[data-seq]");
  if (target.closest("[data-edit]")) edit(Number(node.dataset.seq), node.dataset.text, node.querySelector(".attached")?.dataset.ids.match(/\w+/g) ?? []);
  else if (target.closest("[data-fork]")) fork({ through: Number(node.dataset.seq) });
});
