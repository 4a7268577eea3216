// The sidebar's MCP servers. It is loaded only in a chat that has one.
import { api } from "../api.js";
import { byId, plural, styled } from "../dom.js";
import { betweenPresses } from "../presses.js";
import { chat, isGone, request, watch } from "./store.js";

const POLL_MS = 2000;
const [section, list, dialog] = ["mcp", "mcp-list", "mcp-log"].map(byId);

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
  const row = byId("mcp-row").content.firstElementChild.cloneNode(true);
  row.querySelector(".title").textContent = name;
  Object.assign(row.querySelector("input"), { ariaLabel: `Use ${name} in this chat`, onchange: ({ target }) => setEnabled(name, target.checked) });
  Object.assign(row.querySelector("button"), { ariaLabel: `Log of ${name}`, onclick: () => openLog(name) });
  return rows.set(name, row).get(name);
}

function fill(row, server) {
  for (const part of row.querySelectorAll("[data-state]")) part.hidden = !part.dataset.state.includes(server.state);
  row.querySelector(".ok").textContent = plural(server.tools, "tool");
  Object.assign(row.querySelector("a"), { href: server.link, hidden: !server.link });
  row.querySelector("button").hidden = server.log === null;
  row.querySelector(".why").textContent = server.why && `${server.why[0].toUpperCase()}${server.why.slice(1)}.`;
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

await styled(section);
for (const news of ["state", "loaded", "connection"]) watch(news, loadSoon);
document.addEventListener("visibilitychange", loadSoon);
