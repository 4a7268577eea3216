// The panel of a chat's settings.
import { api } from "../api.js";
import { byId, element, saved } from "../dom.js";
import { chat, fork, request, showError, watch } from "./store.js";

const panel = byId("settings");
const switches = panel.querySelectorAll('[type="checkbox"][name]');
const titleField = byId("rename").elements.title;

/** Lists `names`, each with a button that PATCHes it as `field`. */
function showRemovable(list, names, verb, field) {
  if (list.dataset.shown === JSON.stringify(names)) return;
  list.dataset.shown = JSON.stringify(names);
  const rows = names.map((name) => {
    // By the second press of a double click, the next row has taken this one's place.
    const onclick = ({ detail }) => detail > 1 || request("PATCH", "", { [field]: name });
    const button = element("button", { class: "button small", "aria-label": `${verb} ${name}`, onclick }, verb);
    return element("div", { class: "row nowrap" }, element("span", { class: "grow path" }, name), button);
  });
  list.replaceChildren(...(rows.length ? rows : [element("p", { class: "hint" }, list.dataset.none)]));
}

watch("state", (state) => {
  byId("effort").value = state.effort;
  if (document.activeElement !== titleField) titleField.value = state.title;
  for (const box of switches) box.checked = state[box.name];
  showRemovable(byId("grants"), state.grants, "Revoke", "revoke");
  showRemovable(byId("added-dirs"), state.added_dirs, "Remove", "remove_dir");
});

for (const box of switches) {
  box.onchange = async () => {
    if (!(await request("PATCH", "", { [box.name]: box.checked }))) box.checked = !box.checked;
  };
}

byId("effort").onchange = async ({ target }) => {
  if (!(await request("PATCH", "", { effort: target.value }))) target.value = chat.state.effort;
};

byId("rename").onsubmit = async (event) => {
  event.preventDefault();
  if (await request("PATCH", "", { title: titleField.value })) panel.hidePopover();
};

byId("fork").onclick = () => fork();

const deleteButton = byId("delete");

/** A large chat takes seconds to go, and a second request would be told that there is none. */
async function remove(query = "") {
  deleteButton.ariaDisabled = "true";
  try {
    await api("DELETE", `/chats/${chat.id}${query}`);
    location.assign("/");
  } catch ({ message, cause }) {
    deleteButton.ariaDisabled = "false";
    if (cause !== 409) showError(message);
    else if (confirm(`${message} Delete it all the same?`)) await remove("?discard=true");
  }
}

deleteButton.onclick = () => {
  if (deleteButton.ariaDisabled === "true") return;
  const checkout = chat.state.branch && ", its checkout with any ignored files there,";
  if (confirm(`Delete this chat${checkout} and its JSONL file? The audit keeps its records.`)) remove();
};

byId("notify").checked = Boolean(saved.get("notify"));
byId("notify").onchange = async ({ target }) => {
  if (target.checked && (await window.Notification?.requestPermission()) !== "granted") {
    target.checked = false;
    showError("The browser blocks notifications from this site. Allow them in its site settings.");
  }
  saved.set("notify", target.checked);
};

// The panel opens before this script has come, so that Esc closes it and stops no turn.
panel.firstElementChild.inert = false;
