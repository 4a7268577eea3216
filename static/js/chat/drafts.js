// What is typed and not yet sent. Each tab has its own, and leaves it for the next tab when it closes.
import { saved, savedInTab } from "../dom.js";
import { chat } from "./store.js";

const KEY = `draft:${chat.id}`;

/** `editing` is the seq of a message, `kept` has its attachments, `edits` has new texts by seq, and `note` is a denial's {call, text}. */
export const draft = { text: "", files: [], editing: null, kept: [], edits: {}, note: null, ...savedInTab.get(KEY) };

const isBlank = () => !(draft.text || draft.files.length || draft.editing || draft.note);

/** Version 1 saved a single text. */
const leftBehind = () => [saved.get(KEY) ?? []].flat().map((left) => (typeof left === "string" ? { text: left } : left));

export function keepDraft(changes) {
  savedInTab.set(KEY, Object.assign(draft, changes));
}

/** After a reload or Back, this tab's own draft is among those left behind. */
function reclaim() {
  const others = leftBehind().filter((left) => JSON.stringify(left) !== JSON.stringify(draft));
  saved.set(KEY, others.length && others);
}

if (isBlank()) {
  const left = leftBehind();
  keepDraft(left.pop());
  saved.set(KEY, left.length && left);
}
addEventListener("pageshow", reclaim);
addEventListener("pagehide", () => {
  reclaim();
  if (!isBlank()) saved.set(KEY, [...leftBehind(), draft]);
});
