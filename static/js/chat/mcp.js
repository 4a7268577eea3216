// The sidebar's MCP servers. It is loaded only in a chat that has one.
import { api } from "../api.js";
import { byId, element, plural } from "../dom.js";
import { betweenPresses } from "../presses.js";
import { chat, isGone, request, watch } from "./store.js";

const POLL_MS = 2000;
const STATES = {
  off: ["Off", ""],
  read_only: ["Not started", "", "This chat is read-only."],
  needs_secrets: ["Needs a secret", "warn"],
  stopped: ["Not running", "", "It starts with the next message."],
  starting: ["Starting…", "info"],
  in_review: ["Tools await review", "warn"],
  ready: ["Ready", "ok"],
  failed: ["Failed", "danger"],
};
const LINKS = { needs_secrets: "Give secrets", in_review: "Review", failed: "Log, in the review" };
const [section, list, dialog] = ["mcp", "mcp-list", "mcp-log"].map(byId);
const style = element("link", { rel: "stylesheet", href: section.dataset.style });
const styled = new Promise((resolve) => (style.onload = style.onerror = resolve));
document.head.append(style);

const rows = new Map();
let servers = [];
let timer = null;
let asked = 0;
let switching = Promise.resolve();
let unsaved = 0;

/** In order, so that the last of two quick presses is the one that holds. */
function setEnabled(name, enabled) {
  unsaved++;
  switching = switching.then(async () => {
    await request("PATCH", "/mcp", { name, enabled });
    unsaved--;
    load();
  });
}

function showLog() {
  const output = dialog.querySelector("pre");
  const text = servers.find(({ name }) => name === dialog.dataset.server)?.log ?? "";
  if (output.textContent === text || (!getSelection().isCollapsed && output.contains(getSelection().anchorNode))) return;
  const isAtTheEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 8;
  output.textContent = text;
  if (isAtTheEnd) output.scrollTop = output.scrollHeight;
}

function openLog(name) {
  dialog.dataset.server = name;
  dialog.querySelector("pre").textContent = "";
  byId("mcp-log-title").textContent = `Log of ${name}`;
  dialog.showModal();
  showLog();
}

function newRow(name) {
  const toggle = element("input", { class: "switch", type: "checkbox", role: "switch", "aria-label": `Use ${name} in this chat`, onchange: () => setEnabled(name, toggle.checked) });
  const log = element("button", { class: "link", "aria-label": `Log of ${name}`, onclick: () => openLog(name) }, "Log");
  const standing = element("div", { class: "row" }, element("span", { class: "badge" }), element("a"), log);
  const about = element("div", { class: "mcp-about" }, element("span", { class: "title" }, name), standing, element("p", { class: "hint" }));
  return rows.set(name, element("div", { class: "skill" }, about, toggle)).get(name);
}

function fill(row, server) {
  const [words, tone, hint = ""] = STATES[server.state];
  const label = server.state === "ready" ? plural(server.tools, "tool") : words;
  Object.assign(row.querySelector(".badge"), { textContent: label, className: `badge ${tone}` });
  Object.assign(row.querySelector("a"), { href: server.link, textContent: LINKS[server.state] ?? "", hidden: !server.link });
  row.querySelector("button").hidden = server.log === null;
  const why = server.why && `${server.why[0].toUpperCase()}${server.why.slice(1)}.`;
  row.querySelector(".hint").textContent = `${why} ${hint}`.trim();
  if (!unsaved) row.querySelector("input").checked = server.enabled;
  return row;
}

function show() {
  const nodes = servers.map((server) => fill(rows.get(server.name) ?? newRow(server.name), server));
  if (nodes.length !== list.children.length || nodes.some((node, index) => node !== list.children[index])) list.replaceChildren(...nodes);
  section.hidden = !servers.length;
  showLog();
}

async function load() {
  clearTimeout(timer);
  if (document.hidden || isGone()) return;
  const turn = ++asked;
  const answer = await api("GET", `/chats/${chat.id}/mcp`).catch(() => null);
  await styled;
  if (turn !== asked) return;
  servers = answer ?? servers;
  betweenPresses(show);
  const isLive = servers.some(({ state }) => ["starting", "in_review", "ready"].includes(state));
  if (answer && (isLive || chat.state.state === "running")) timer = setTimeout(load, POLL_MS);
}

function loadSoon() {
  clearTimeout(timer);
  timer = setTimeout(load, 50);
}

for (const news of ["state", "loaded", "connection"]) watch(news, loadSoon);
document.addEventListener("visibilitychange", loadSoon);
