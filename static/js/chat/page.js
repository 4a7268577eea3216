// The chat page: joins the socket to its parts.
import { byId } from "../dom.js";
import { Socket } from "../socket.js";
import { isComposing } from "../suggestions.js";
import { edit, giveBack, send } from "./composer.js";
import "./list.js";
import "./model.js";
import { connectOutbox, settle } from "./outbox.js";
import { answerRequests } from "./permission.js";
import { toTheEnd } from "./scrolling.js";
import "./settings.js";
import "./skills.js";
import { announce, chat, fork, showTrouble, update, watch } from "./store.js";
import { addDelta, addEvent, expectARecap, seen } from "./transcript.js";

const OFFLINE = {
  reconnecting: "Reconnecting… The turn goes on, and nothing you type is lost.",
  refused: "You can no longer open this chat. It was deleted, or your access has ended.",
};
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

function showUsage({ tokens = 0, context }) {
  byId("meter").value = tokens && tokens / context;
  byId("tokens").textContent = tokens ? `${compact.format(tokens)} of ${compact.format(context)} tokens` : "0 tokens";
}

function take(event) {
  if (event.type === "usage" || event.type === "cleared") showUsage(event);
  byId("opening").hidden = true;
  return addEvent(event);
}

function speak(event, node) {
  if (event.type === "assistant_message") announce(`Loom: ${node.querySelector(".prose")?.textContent ?? ""}`);
  else if (event.type === "permission_request") announce(`Needs permission: ${event.summary}. Press Control and full stop to answer.`);
  else if (event.type === "notice" && !node.matches(".context")) announce(node.textContent.slice(0, 500));
}

function onFrame(frame) {
  if (frame.type === "events") frame.events.forEach((event) => speak(event, take(event)));
  else if (frame.type.endsWith("delta")) addDelta(frame);
  else if (frame.type === "state" || frame.type === "loaded") update(frame.type, frame);
  else if (frame.type === "accepted") settle(frame.key);
  else if (frame.type === "error") {
    showTrouble(frame.text);
    if (frame.key) giveBack(settle(frame.key));
  }
}

function onState(state) {
  byId("offline").hidden = state === "open";
  byId("offline").querySelector("p").textContent = OFFLINE[state] ?? "";
  if (state === "open") expectARecap();
  connectOutbox(socket, state === "open");
}

function sendNow(frame) {
  if (!socket.send(frame)) showTrouble("That did not go: the page is reconnecting. Try again in a moment.");
}

byId("opening").hidden = false;
if (chat.usage) showUsage(chat.usage);
chat.events.forEach(take);
toTheEnd();
const socket = new Socket(() => `/ws/chats/${chat.id}/page?after=${seen.last}`, onFrame, onState);
answerRequests(sendNow);

watch("state", ({ state }) => {
  byId("stop").hidden = state === "idle";
  byId("working").hidden = state !== "running";
});

byId("stop").onclick = () => sendNow({ type: "stop" });

addEventListener("keydown", (event) => {
  const isForSomethingElse = isComposing(event) || document.querySelector("dialog[open], :popover-open");
  if (event.key === "Escape" && !isForSomethingElse && chat.isAuthor && chat.state.state !== "idle") sendNow({ type: "stop" });
});

byId("events").addEventListener("click", ({ target }) => {
  const node = target.closest("[data-seq]");
  if (target.closest("[data-edit]")) edit(Number(node.dataset.seq), node.dataset.text);
  else if (target.closest("[data-fork]")) fork({ through: Number(node.dataset.seq) });
  else if (target.closest("[data-undo]")) send("/undo");
  else if (target.closest("[data-again]")) target.closest("[data-again]").disabled = send("/retry");
});
