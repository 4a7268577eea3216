// The chat's heading and its settings.
import { byId, element, saved } from "../dom.js";
import { setTitle } from "../updates.js";
import { chat, fork, request, showTrouble, watch } from "./store.js";

const panel = byId("settings");
const switches = panel.querySelectorAll('[type="checkbox"][name]');
const titleField = byId("rename").elements.title;

function grantRow(tool) {
  const revoke = () => request("PATCH", "", { revoke: tool });
  return element(
    "div",
    { class: "row" },
    element("span", { class: "grow mono" }, tool),
    element("button", { class: "button small", "aria-label": `Revoke ${tool}`, onclick: revoke }, "Revoke"),
  );
}

watch("state", (state) => {
  const title = state.title || "New chat";
  byId("title").textContent = title;
  setTitle(title);
  const others = state.others_running.join(", ");
  const about = [state.effort && `effort ${state.effort}`, others && `${others} also working here`];
  byId("about").textContent = about.map((words) => words && ` · ${words}`).join("");
  byId("effort").value = state.effort;
  byId("read-only-badge").hidden = !state.read_only;
  byId("shared-badge").hidden = !state.shared;
  if (document.activeElement !== titleField) titleField.value = state.title;
  for (const box of switches) box.checked = state[box.name];
  const none = element("p", { class: "hint" }, "Nothing. The agent asks before each write and command.");
  byId("grants").replaceChildren(...(state.grants.length ? state.grants.map(grantRow) : [none]));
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

byId("delete").onclick = async () => {
  if (!confirm("Delete this chat and its JSONL file? The audit keeps its records.")) return;
  if ((await request("DELETE", "")) !== undefined) location.assign("/");
};

byId("notify").checked = Boolean(saved.get("notify"));
byId("notify").onchange = async ({ target }) => {
  if (target.checked && (await window.Notification?.requestPermission()) !== "granted") {
    target.checked = false;
    showTrouble("The browser blocks notifications from this site. Allow them in its site settings.");
  }
  saved.set("notify", target.checked);
};
