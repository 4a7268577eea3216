// What every page shows live: the inbox's count, and that a chat waits for permission.
import { byId, element, fragment, saved } from "./dom.js";
import { Socket } from "./socket.js";

const listeners = [];
let latest = null;
let title = document.title;

export function onUpdates(listener) {
  listeners.push(listener);
  if (latest) listener(latest);
}

export function setTitle(text) {
  title = `${text} · Loomweb`;
  showTitle();
}

const waitingIn = (updates) => updates?.chats.filter((chat) => chat.state === "waiting") ?? [];

function showTitle() {
  document.title = waitingIn(latest).length ? `● Needs permission · ${title}` : title;
}

function notify(chat) {
  const isInView = document.hasFocus() && location.pathname.endsWith(chat.id);
  if (isInView || !saved.get("notify") || window.Notification?.permission !== "granted") return;
  // The tag keeps several tabs from each showing one.
  new Notification("Loom needs permission", { body: chat.title, tag: chat.id }).onclick = () => {
    focus();
    if (!location.pathname.endsWith(chat.id)) location.assign(`/chats/${chat.id}`);
  };
}

async function refreshInbox() {
  const list = document.querySelector("[data-inbox]");
  if (!list) return;
  const page = fragment(await (await fetch(location.href)).text());
  list.replaceWith(page.querySelector("[data-inbox]") ?? list);
}

function onFrame(frame) {
  if (frame.type !== "updates") return;
  const before = latest;
  latest = frame;
  const count = document.querySelector("[data-inbox-count]");
  if (count.textContent !== String(frame.inbox || "")) refreshInbox();
  count.textContent = frame.inbox || "";
  const known = waitingIn(before).map((chat) => chat.id);
  if (before) waitingIn(frame).filter((chat) => !known.includes(chat.id)).forEach(notify);
  showTitle();
  for (const listener of listeners) listener(frame);
}

function onState(state) {
  if (state !== "signed-out") return;
  latest = null;
  showTitle();
  // The chat page says so beside its composer.
  if (byId("offline")) return;
  const link = element("a", { href: `/sign-in?next=${encodeURIComponent(location.pathname + location.search)}` }, "Sign in again");
  document.body.append(element("p", { class: "notice warn signed-out", role: "alert" }, "You are signed out.", link));
}

new Socket(() => "/ws/updates", onFrame, onState);
