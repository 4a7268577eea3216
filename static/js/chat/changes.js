// The Changes panel. It is loaded when it is first opened.
import { byId, element, fragment, savedInTab, styled } from "../dom.js";
import { betweenPresses } from "../presses.js";
import { send } from "./composer.js";
import { chat, isGone, watch } from "./store.js";

const panel = byId("changes-panel");
const body = byId("changes-body");
const DRAFT = `commit:${chat.id}`;
const isStyled = styled(panel);

let shownAt = null; // the chat's last event when the list was asked for
let pressedAt = null; // the same, when a button was last pressed
let isLoading = false;

const isBusy = () => chat.state.state !== "idle" || chat.state.last_seq === pressedAt;

function showWhetherBusy() {
  const actions = byId("git-actions");
  byId("changes-state").textContent = isBusy() ? "Working…" : isLoading ? "Loading…" : "";
  // A button may act only on the changes that the list shows.
  if (actions) actions.disabled = chat.state.read_only || isGone() || isBusy() || isLoading || shownAt !== chat.state.last_seq;
}

function show(html) {
  const wasOpen = new Map([...body.querySelectorAll("details")].map((file) => [file.dataset.path, file.open]));
  body.replaceChildren(fragment(html));
  for (const file of body.querySelectorAll("details")) file.open = wasOpen.get(file.dataset.path) ?? file.open;
  const form = byId("commit");
  if (form?.querySelector("button").disabled) savedInTab.set(DRAFT, "");
  if (form) form.elements.message.value = savedInTab.get(DRAFT) ?? "";
}

async function load() {
  if (isLoading) return;
  isLoading = true;
  shownAt = chat.state.last_seq;
  showWhetherBusy();
  const response = await fetch(`/chats/${chat.id}/changes?after=${pressedAt ?? ""}`, { redirect: "error" }).catch(() => null);
  const html = response?.ok && (await response.text());
  betweenPresses(() => {
    if (html) show(html);
    else body.replaceChildren(element("p", { class: "notice danger", role: "alert" }, "The changes could not be loaded. Close this, and try again."));
    isLoading = false;
    follow();
  });
}

function follow() {
  if (panel.open && !isBusy() && shownAt !== chat.state.last_seq) load();
  showWhetherBusy();
}

function run(command) {
  if (send(command)) pressedAt = chat.state.last_seq;
  showWhetherBusy();
}

export async function open() {
  await isStyled;
  pressedAt = null;
  body.replaceChildren();
  if (!panel.open) panel.showModal();
  load();
}

body.addEventListener("input", ({ target }) => savedInTab.set(DRAFT, target.value));
body.addEventListener("submit", (event) => {
  event.preventDefault();
  run(`/commit ${event.target.elements.message.value}`);
});
body.addEventListener("click", ({ target }) => {
  const command = target.closest("[data-send]")?.dataset.send;
  if (command) run(command);
});
watch("state", follow);
watch("connection", showWhetherBusy);
