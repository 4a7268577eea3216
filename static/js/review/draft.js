// What was chosen, ticked and typed outlasts Back and a reload, in this tab alone.
import { ticks } from "./bar.js";

const page = document.querySelector("[data-review]").dataset;
const form = document.querySelector(".decision");
const filter = document.querySelector("[data-filter]");
const key = `review ${page.reviewer} ${page.review}`;

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}

export function saveDraft({ sent = false } = {}) {
  const draft = {
    sentAt: sent ? page.seen : null,
    choice: form?.elements.decision?.value,
    comment: form?.elements.comment.value ?? "",
    filter: filter?.value ?? "",
    // A tick holds for the bytes and the warning that it was given to. Its absence holds for the path.
    ticked: ticks.filter((tick) => tick.checked).map((tick) => tick.dataset.version),
    unticked: ticks.filter((tick) => !tick.checked).map((tick) => tick.value),
  };
  try {
    sessionStorage.setItem(key, JSON.stringify(draft));
  } catch {
    // It then lasts as long as the page.
  }
}

export function restoreDraft() {
  if ("refused" in page) {
    // This page answers a POST and shows what was sent. A reload must not send it again.
    history.replaceState(null, "", page.review);
    return saveDraft();
  }
  const draft = stored();
  const wasRecorded = draft?.sentAt && draft.sentAt !== page.seen;
  if (!draft || wasRecorded) return;
  const [ticked, unticked] = [new Set(draft.ticked), new Set(draft.unticked)];
  for (const tick of ticks) tick.checked = ticked.has(tick.dataset.version) || (tick.checked && !unticked.has(tick.value));
  // Whoever comes anew, as from the inbox, must see what waits.
  const cameAnew = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (filter && !cameAnew) filter.value = draft.filter;
  if (form && draft.comment) form.elements.comment.value = draft.comment;
  // A choice that is no longer offered must not turn into a wider one.
  const choice = document.getElementById(`choice-${draft.choice}`) ?? document.getElementById("choice-no");
  if (draft.choice && choice) choice.checked = true;
  if (cameAnew) saveDraft();
}

form?.addEventListener("submit", () => saveDraft({ sent: true }));
