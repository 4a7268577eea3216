// Ctrl+K or Cmd+K: go to any chat, project or page, or run what the page adds.
import { api } from "./api.js";
import { element } from "./dom.js";
import { matcher } from "./matching.js";
import { afterAPause, Suggestions } from "./suggestions.js";

const SHOWN = 30;
const KEYS = "↑ ↓ to choose, Enter to go, Esc to close";
const sources = [];
let chatsOnly = false;

/** `source` gives options of {label, hint, choose}. */
export const addToPalette = (source) => sources.push(source);

const field = element("input", { "aria-label": "Search" });
const hint = element("p", { class: "hint" }, KEYS);
const dialog = element("dialog", { class: "palette", "aria-label": "Palette" }, field, hint);
const link = (label, hint, href) => ({ label, hint, choose: () => location.assign(href) });
let projects = Promise.resolve([]);

/** Places come before commands, and Enter runs a command unpicked only when a slash was typed for it. */
async function everythingFor(typed) {
  const chats = (await api("GET", `/chats?search=${encodeURIComponent(typed)}`))
    .filter((chat) => chat.title)
    .map((chat) => link(chat.title, `Chat in ${chat.project_name}`, `/chats/${chat.id}`));
  if (chatsOnly) return chats;
  const matches = matcher(typed);
  const fits = ({ label }) => matches(label);
  const pages = [...document.querySelectorAll("a.site-link")].map((a) => link(a.textContent.trim(), "Page", a.href));
  const places = [...(await projects).map((project) => link(project.name, project.path, `/projects/${project.id}`)), ...pages].filter(fits);
  const commands = sources.flatMap((source) => source());
  if (typed.startsWith("/")) {
    const named = matcher(typed.slice(1));
    const isExact = ({ label }) => label === typed.toLowerCase();
    return [...commands.filter(({ label }) => named(label)).sort((a, b) => isExact(b) - isExact(a)), ...chats];
  }
  const titled = chats.filter(fits).slice(0, typed ? 15 : 5);
  const offered = commands.filter(fits).map((command) => ({ ...command, mustBePicked: true }));
  const mentioning = typed ? chats.filter((chat) => !titled.includes(chat)) : [];
  return [...titled, ...places, ...mentioning.slice(0, 5), ...offered, ...mentioning.slice(5)];
}

async function find() {
  let found = [];
  try {
    found = await everythingFor(field.value.trim());
    hint.textContent = found.length ? KEYS : "Nothing matches. Try fewer words.";
  } catch (error) {
    hint.textContent = error.message;
  }
  return found.slice(0, SHOWN).map((option) => ({
    ...option,
    choose() {
      dialog.close();
      option.choose();
    },
  }));
}

const suggestions = new Suggestions(field, (isCurrent) => afterAPause(isCurrent, find), { stays: true });
document.body.append(dialog);

export function openPalette({ text = "", onlyChats = false } = {}) {
  chatsOnly = onlyChats;
  field.value = text;
  field.placeholder = onlyChats ? "Search your chats" : "Search chats, projects, commands and skills";
  projects = api("GET", "/projects").catch(() => []);
  suggestions.close();
  dialog.showModal();
  suggestions.refresh();
}

addEventListener("keydown", (event) => {
  if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey) || event.altKey || event.shiftKey) return;
  event.preventDefault();
  if (dialog.open) dialog.close();
  else openPalette();
});

addEventListener("click", (event) => {
  if (event.target === dialog) dialog.close();
  else if (event.target.closest?.("[data-palette]")) openPalette();
});
