// Ctrl+K or Cmd+K: go to any chat, project or page, or run what the page adds.
import { api } from "./api.js";
import { element } from "./dom.js";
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
let projects = Promise.resolve([]);

async function find() {
  let found = [];
  try {
    const { everythingFor } = await import("./finding.js");
    found = await everythingFor(field.value.trim(), { chatsOnly, projects, sources });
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
