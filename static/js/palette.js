// Ctrl+K or Cmd+K: go to any chat, project or page, or run what the page adds.
import { api } from "./api.js";
import { element } from "./dom.js";
import { afterAPause, Suggestions } from "./suggestions.js";

const SHOWN = 30;
const sources = [];
let chatsOnly = false;

/** `source` gives options of {label, hint, choose}. */
export const addToPalette = (source) => sources.push(source);

const field = element("input", { "aria-label": "Search" });
const hint = element("p", { class: "hint" }, "↑ ↓ to choose, Enter to go, Esc to close");
const dialog = element("dialog", { class: "palette", "aria-label": "Palette" }, field, hint);
const link = (label, hint, href) => ({ label, hint, choose: () => location.assign(href) });
let projects = Promise.resolve([]);

async function find() {
  const words = field.value.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = ({ label }) => words.every((word) => label.toLowerCase().includes(word));
  const chats = (await api("GET", `/chats?search=${encodeURIComponent(field.value)}`))
    .filter((chat) => chat.title)
    .map((chat) => link(chat.title, `Chat in ${chat.project_name}`, `/chats/${chat.id}`));
  const pages = [...document.querySelectorAll("a.site-link")].map((a) => link(a.textContent.trim(), "Page", a.href));
  const others = [
    ...sources.flatMap((source) => source()),
    ...(await projects).map((project) => link(project.name, project.path, `/projects/${project.id}`)),
    ...pages,
  ].filter(fits);
  const found = chatsOnly ? chats : words.length ? [...others, ...chats] : [...chats.slice(0, 5), ...others];
  hint.textContent = found.length ? "↑ ↓ to choose, Enter to go, Esc to close" : "Nothing matches. Try fewer words.";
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
