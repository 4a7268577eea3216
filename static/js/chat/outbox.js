// Messages on their way. Each is kept until the server has it, and its key stops it running twice.
import { byId, element, saved } from "../dom.js";
import { chat, request, watch } from "./store.js";

const STORED = `outbox:${chat.id}`;
let unsent = saved.get(STORED) ?? [];
let socket = null;
let isOpen = false;

function keep(messages) {
  unsent = messages;
  saved.set(STORED, unsent.length && unsent);
  show();
}

function show() {
  const row = (label, text, button) =>
    element("li", {}, element("span", { class: "badge" }, label), element("span", { class: "grow truncate" }, text), button);
  const remove = (id) => element("button", { class: "link", onclick: () => request("DELETE", `/queue/${id}`) }, "Remove");
  byId("queue").replaceChildren(
    ...chat.state.queue.map(({ id, text }) => row("Queued", text, remove(id))),
    ...(isOpen || !socket ? [] : unsent).map(({ text }) => row("Not sent yet", text)),
  );
}

export function connectOutbox(to, open) {
  [socket, isOpen] = [to, open];
  if (open) unsent.forEach((message) => socket.send(message));
  show();
}

export function post(text) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const message = { type: "send", text: text.toWellFormed(), key };
  keep([...unsent, message]);
  socket?.send(message);
}

/** The server has taken or refused it. Gives its text. */
export function settle(key) {
  const text = unsent.find((message) => message.key === key)?.text;
  keep(unsent.filter((message) => message.key !== key));
  return text;
}

watch("state", show);
