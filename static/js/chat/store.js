// What the page knows of its chat, and the requests that change it.
import { api } from "../api.js";
import { byId } from "../dom.js";

const start = JSON.parse(byId("start").textContent);
const listeners = { state: [], loaded: [] };

/** Has `state`, `loaded`, `commands` and `isAuthor`, and the first `events` and `usage`. */
export const chat = { ...start, id: start.state.id };

export function watch(name, listener) {
  listeners[name].push(listener);
  listener(chat[name]);
}

export function update(name, value) {
  chat[name] = value;
  for (const listener of listeners[name]) listener(value);
}

export function showTrouble(text) {
  byId("trouble").hidden = !text;
  byId("trouble").querySelector("p").textContent = text;
}

/** Gives the answer, or shows the failure and gives undefined. */
export const request = (method, path, body) =>
  api(method, `/chats/${chat.id}${path}`, body).catch((error) => showTrouble(error.message));

export async function fork(body = {}) {
  const copy = await request("POST", "/fork", body);
  if (copy) location.assign(`/chats/${copy.id}`);
  return Boolean(copy);
}

export function announce(text) {
  byId("announcer").append(Object.assign(document.createElement("p"), { textContent: text }));
  while (byId("announcer").childElementCount > 3) byId("announcer").firstElementChild.remove();
}

byId("trouble").querySelector("button").onclick = () => showTrouble("");
