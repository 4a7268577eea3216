// Where a message is typed: completion, the draft, and editing an earlier message.
import { api } from "../api.js";
import { byId } from "../dom.js";
import { matcher } from "../matching.js";
import { addToPalette, openPalette } from "../palette.js";
import { MOMENT_MS } from "../presses.js";
import { afterAPause, isComposing, Suggestions } from "../suggestions.js";
import { draft, keepDraft } from "./drafts.js";
import { post } from "./outbox.js";
import { toTheEnd } from "./scrolling.js";
import { chat, fork, isGone, notLoaded, showError, update, watch } from "./store.js";

const LONGEST_BYTES = 256 * 1024;
const field = byId("message");
let enterElsewhereAt = 0;
let uploads = null;
let isWaiting = false;

const joined = (...texts) => texts.filter(Boolean).join("\n\n");
/** As the server reads it: a first word with a second slash is a path. */
const commandIn = (text) => text.match(/^\s*(\/[^\s/]*)(?:\s|$)/)?.[1].toLowerCase();
const isKnown = (command) => commands().some((each) => answersTo(each, command));
const answersTo = ({ name, spellings = [name] }, command) => spellings.includes(command);

/** False if it was not sent. Messages with the same `key` run once. */
export function send(text, key, options) {
  if (isGone()) return false;
  if (new Blob([text]).size > LONGEST_BYTES) {
    showError("A message may hold 256 KiB. Save the text in the project, and ask loom to read the file.");
    return false;
  }
  showError("");
  const resuming = text.match(/^\s*\/resume(?:\s+(.*))?$/is);
  if (resuming) openPalette({ text: resuming[1]?.trim(), onlyChats: true });
  else if (text.trim() === "/fork") fork();
  else post(text, key, options);
  toTheEnd();
  return true;
}

/** The buttons take room from the field, so its height is found anew with them. */
function showComposer() {
  const isBusy = chat.state.state !== "idle" && !draft.editing && !isGone();
  const verb = isBusy ? "Queue" : "Send";
  Object.assign(byId("send"), { ariaLabel: verb, title: `${verb} (Enter)` });
  byId("steer").hidden = !(isBusy && (field.value.trim() || draft.files.length)) || Boolean(commandIn(field.value));
  field.placeholder = isBusy ? "Steer, or queue a message" : "Message loom";
  // The form keeps its height during the measuring, or the thread above would be pulled down.
  field.form.style.minHeight = `${field.form.offsetHeight}px`;
  field.style.height = "auto";
  field.style.height = `${field.scrollHeight}px`;
  field.form.style.minHeight = "";
}

function changed() {
  showComposer();
  keepDraft(draft.editing ? { edits: { ...draft.edits, [draft.editing]: field.value } } : { text: field.value });
}

function setText(text) {
  field.value = text;
  changed();
}

function showDraft(changes) {
  keepDraft(changes);
  byId("editing").hidden = !draft.editing;
  setText(draft.editing ? draft.edits[draft.editing] : draft.text);
  if (draft.files.length) import("./attachments.js");
  update("files", draft.files);
}

/** For a message that did not reach the model. */
export function giveBack({ text, files = [] } = {}) {
  if (text || files.length) showDraft({ editing: null, text: joined(text, draft.text), files: [...files, ...draft.files] });
}

function attach([...files]) {
  const added = import("./attachments.js").then(({ add }) => add(files), notLoaded);
  const all = Promise.all([uploads ?? true, added]).then((results) => {
    if (uploads === all) uploads = null;
    return results.every(Boolean);
  });
  uploads = all;
  field.focus();
}

/** Enter just after a paste means the picture too. */
async function submitOnceUploaded(type) {
  if (isWaiting) return;
  isWaiting = true;
  const isWhole = await uploads;
  isWaiting = false;
  if (isWhole) submit(type);
}

/** An edit that was left goes on where it was. */
export function edit(seq, text, kept) {
  showDraft({ editing: seq, kept, edits: { ...draft.edits, [seq]: draft.edits[seq] || text } });
  field.focus();
}

const stopEditing = () => showDraft({ editing: null });

async function resend(seq) {
  const attachments = [...draft.kept, ...draft.files.map(({ id }) => id)];
  if (await fork({ through: seq - 1, text: field.value, attachments })) showDraft({ editing: null, files: [], edits: { ...draft.edits, [seq]: undefined } });
}

export function submit(type) {
  if (uploads) return submitOnceUploaded(type);
  if (!field.value.trim() && !draft.files.length && !(draft.editing && draft.kept.length)) return field.focus();
  suggestions.close();
  if (draft.editing) return resend(draft.editing);
  const command = commandIn(field.value);
  const isForTheModel = !command || (isKnown(command) && !chat.commands.some(({ name }) => name === command));
  if (!send(field.value, undefined, { type, files: isForTheModel ? draft.files : [] })) return;
  if (isForTheModel) showDraft({ files: [] });
  // The server answers an unknown command with a notice, and its text stays here to be put right.
  if (!command || isKnown(command)) setText("");
  else if (!command.startsWith("/skill:")) showError("To send this as a message, put a word before the slash.");
}

function commands() {
  const builtIn = new Set(chat.commands.map(({ name }) => name));
  const spellingsOf = (name) => [`/skill:${name}`, `/${name}`].filter((spelling) => !builtIn.has(spelling));
  const skills = chat.loaded.skills
    .filter((skill) => skill.enabled && skill.user_invocable)
    .map(({ name, typed_as, argument_hint, description }) => ({ name: typed_as, spellings: spellingsOf(name), hint: argument_hint, description }));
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
  const isChoosingACommand = /^\/[^\n/]*$/.test(before) && !(/\s/.test(before) && isKnown(commandIn(before)));
  if (isChoosingACommand && !/\s@/.test(before)) {
    const typed = before.toLowerCase();
    const fits = matcher(typed.slice(1));
    const begins = ({ name, spellings = [name] }) => spellings.some((spelling) => spelling.startsWith(typed));
    return commands()
      .filter((each) => fits(each.name) || (typed.startsWith("/skill:") && each.spellings?.some(fits)))
      .sort((a, b) => answersTo(b, typed) - answersTo(a, typed) || begins(b) - begins(a))
      .slice(0, 50)
      .map((each) => ({
        label: `${each.name} ${each.hint}`,
        hint: each.description,
        isTyped: answersTo(each, typed),
        choose: () => replaceWord(before, each.name),
      }));
  }
  const word = before.slice(-300).match(/(?:^|\s)(@\S*)$/)?.[1];
  if (!word) return [];
  return afterAPause(isCurrent, async () => {
    const paths = await api("GET", `/chats/${chat.id}/files?part=${encodeURIComponent(word.slice(1))}`);
    return paths.map((path) => ({ path, choose: () => replaceWord(word, `@${path}`) }));
  });
}

const suggestions = new Suggestions(field, complete);
field.addEventListener("input", changed);
field.addEventListener("input", () => (enterElsewhereAt = 0));
addEventListener("keydown", ({ key, target }) => key === "Enter" && target !== field && (enterElsewhereAt = Date.now()), true);
field.addEventListener("keydown", (event) => {
  if (isComposing(event)) return;
  if (event.key === "Escape" && draft.editing) stopEditing();
  else if (event.key !== "Enter" || event.shiftKey) return;
  // An Enter elsewhere may have brought the focus here, and its repeat must not send the draft.
  else if (!event.repeat && Date.now() - enterElsewhereAt > MOMENT_MS) submit(event.ctrlKey || event.metaKey ? "steer" : "send");
  event.preventDefault();
});
byId("composer").onsubmit = (event) => {
  event.preventDefault();
  submit();
};
byId("steer").onclick = () => (submit("steer"), field.focus());
for (const name of ["state", "files"]) watch(name, showComposer);
byId("editing").querySelector("button").onclick = stopEditing;
// Something may have been typed before this script ran.
showDraft({ text: joined(draft.text, field.value) });

if (chat.isAuthor) {
  byId("attach").onclick = () => byId("picker").click();
  byId("picker").onchange = ({ target }) => {
    attach(target.files);
    target.value = "";
  };
  field.onpaste = (event) => {
    const { files, types } = event.clipboardData;
    // Office programs copy a picture of the text along with it.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attach(files);
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      field.closest(".talk").classList.toggle("dropping", type === "dragover");
      if (type === "drop") attach(event.dataTransfer.files);
    });
  }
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
