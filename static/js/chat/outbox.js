// Messages on their way. Each is kept until the server has it, and its key stops it running twice.
import { saved } from "../dom.js";
import { chat, update } from "./store.js";

const STORED = `outbox:${chat.id}`;
const stored = () => saved.get(STORED) ?? [];
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
let socket = null;

/** Other tabs store theirs under the same name, so the change is made to what is stored now. */
function change(changed) {
  const kept = changed(stored());
  saved.set(STORED, kept.length && kept);
  update("unsent", changed(chat.unsent));
}

export function sendUnsent(to) {
  socket = to;
  for (const message of chat.unsent) socket.send(message);
}

export function post(text, key = newKey(), { files = [], type = "send" } = {}) {
  const message = { type, text: text.toWellFormed(), key, files, attachments: files.map(({ id }) => id) };
  change((messages) => [...messages.filter((other) => other.key !== key), message]);
  socket?.send(message);
}

/** The server has taken or refused it. Gives the message. */
export function settle(key) {
  const settled = chat.unsent.find((message) => message.key === key);
  change((messages) => messages.filter((message) => message.key !== key));
  return settled;
}

update("unsent", stored());
