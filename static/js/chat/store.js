// What the page knows of its chat, and the requests that change it.
import { api } from "../api.js";
import { byId, coded } from "../dom.js";

const start = JSON.parse(byId("start").textContent);
const listeners = { state: [], loaded: [], unsent: [], connection: [], files: [], sight: [], plan: [] };

/** Also has `state`, `loaded`, `commands` and `isAuthor`, and the first `events`, `usage` and `plan`. */
export const chat = { ...start, id: start.state.id, unsent: [], sight: {}, connection: "connecting" };

export const isGone = () => chat.connection === "refused" || chat.connection === "signed-out";
export const waitingRequest = () => document.querySelector(".call > .request");

export function watch(name, listener) {
  listeners[name].push(listener);
  listener(chat[name]);
}

export function update(name, value) {
  chat[name] = value;
  for (const listener of listeners[name]) listener(value);
}

export function showError(text) {
  byId("error").hidden = !text;
  byId("error").querySelector("p").replaceChildren(...coded(text));
}

/** A browser does not ask again for a script that it failed to get. */
export const notLoaded = () => showError("A part of this page did not load. Reload it: your draft is kept.");

let lastChange = Promise.resolve();

/** Gives the answer, or shows the failure and gives undefined. Settings go one by one, so the last press wins. */
export function request(method, path, body) {
  const ask = () => api(method, `/chats/${chat.id}${path}`, body).catch((error) => showError(error.message));
  return method === "PATCH" ? (lastChange = lastChange.then(ask)) : ask();
}

let isForking = false;

function setForking(now) {
  isForking = now;
  for (const button of document.querySelectorAll("[data-fork], #fork")) button.ariaDisabled = String(now);
}

/** Goes to the copy. Until it is there, no second one is made. */
export async function fork(body = {}) {
  if (isForking) return false;
  setForking(true);
  const copy = await request("POST", "/fork", body);
  if (copy) location.assign(`/chats/${copy.id}`);
  else setForking(false);
  return Boolean(copy);
}

export function announce(text) {
  byId("announcer").append(Object.assign(document.createElement("p"), { textContent: text }));
  while (byId("announcer").childElementCount > 3) byId("announcer").firstElementChild.remove();
}

addEventListener("pageshow", ({ persisted }) => persisted && setForking(false));
byId("error").querySelector("button").onclick = () => showError("");
addEventListener("unhandledrejection", ({ reason }) => /module/.test(reason?.message) && notLoaded());
