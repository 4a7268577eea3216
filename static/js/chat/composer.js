// Where a message is typed: completion, the draft, and editing an earlier message.
import { api } from "../api.js";
import { byId, saved } from "../dom.js";
import { addToPalette, openPalette } from "../palette.js";
import { afterAPause, isComposing, Suggestions } from "../suggestions.js";
import { post } from "./outbox.js";
import { toTheEnd } from "./scrolling.js";
import { chat, fork, showTrouble } from "./store.js";

const LONGEST_BYTES = 256 * 1024;
const DRAFT = `draft:${chat.id}`;
const field = byId("message");
let editing = null;

export function send(text) {
  if (new Blob([text]).size > LONGEST_BYTES) {
    showTrouble("A message may hold 256 KiB. Save the text in the project, and ask loom to read the file.");
    return false;
  }
  showTrouble("");
  const resuming = text.match(/^\s*\/resume(?:\s+(.*))?$/is);
  if (resuming) openPalette({ text: resuming[1]?.trim(), onlyChats: true });
  else if (text.trim() === "/fork") fork();
  else post(text);
  toTheEnd();
  return true;
}

function changed() {
  if (!editing) saved.set(DRAFT, field.value);
  field.style.height = "auto";
  field.style.height = `${field.scrollHeight}px`;
}

function setText(text) {
  field.value = text;
  changed();
}

/** For a message that the server refused. */
export const giveBack = (text) => setText([text, field.value].filter(Boolean).join("\n\n"));

export function edit(seq, text) {
  editing = { seq };
  byId("editing").hidden = false;
  setText(text);
  field.focus();
}

function stopEditing() {
  editing = null;
  byId("editing").hidden = true;
  setText(saved.get(DRAFT) ?? "");
}

export async function submit() {
  if (!field.value.trim()) return field.focus();
  suggestions.close();
  if (editing) await fork({ through: editing.seq - 1, text: field.value });
  else if (send(field.value)) setText("");
}

function commands() {
  const skills = chat.loaded.skills
    .filter((skill) => skill.enabled && skill.user_invocable)
    .map(({ name, argument_hint, description }) => ({ name: `/skill:${name}`, hint: argument_hint, description }));
  return [...chat.commands, ...skills];
}

function replaceWord(word, text) {
  field.setRangeText(`${text} `, field.selectionStart - word.length, field.selectionStart, "end");
  field.focus();
  changed();
  suggestions.close();
}

function complete(isCurrent) {
  const before = field.value.slice(0, field.selectionStart);
  if (/^\/[^\s/]*$/.test(before)) {
    const typed = before.toLowerCase();
    return commands()
      .filter(({ name }) => name.includes(typed.slice(1)))
      .sort((a, b) => b.name.startsWith(typed) - a.name.startsWith(typed) || (b.name === typed) - (a.name === typed))
      .slice(0, 50)
      .map(({ name, hint, description }) => ({
        label: `${name} ${hint}`,
        hint: description,
        isTyped: name === typed,
        choose: () => replaceWord(before, name),
      }));
  }
  const word = before.slice(-300).match(/(?:^|\s)(@\S*)$/)?.[1];
  if (!word) return [];
  return afterAPause(isCurrent, async () => {
    const paths = await api("GET", `/chats/${chat.id}/files?part=${encodeURIComponent(word.slice(1))}`);
    return paths.map((path) => ({ label: path, choose: () => replaceWord(word, `@${path}`) }));
  });
}

const suggestions = new Suggestions(field, complete);
field.addEventListener("input", changed);
field.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
  event.preventDefault();
  submit();
});
byId("composer").onsubmit = (event) => {
  event.preventDefault();
  submit();
};
byId("editing").querySelector("button").onclick = stopEditing;
setText(field.value || (saved.get(DRAFT) ?? ""));

if (chat.isAuthor) {
  addToPalette(() =>
    commands().map(({ name, hint, description }) => ({
      label: name,
      hint: description,
      choose() {
        if (!hint || name === "/resume") return send(name);
        setText(`${name} ${field.value}`);
        field.focus();
      },
    })),
  );
}
