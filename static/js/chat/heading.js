// The chat's heading, and the buttons whose panels are loaded when they are first opened.
import { byId } from "../dom.js";
import { setTitle } from "../updates.js";
import { chat, request, watch } from "./store.js";

watch("state", (state) => {
  const title = state.title || "New chat";
  byId("title").textContent = title;
  setTitle(title);
  const others = state.others_running.join(", ");
  const about = [state.effort && `effort ${state.effort}`, others && `${others} also working here`];
  byId("about").textContent = about.map((words) => words && ` · ${words}`).join("");
  Object.assign(byId("auto"), { checked: state.mode === "auto", disabled: !state.allows_auto });
  byId("auto-label").textContent = state.allows_auto ? "Auto mode" : "Auto mode is forbidden";
  byId("auto").parentNode.title = state.allows_auto ? "Writes and sandboxed commands run without asking" : "An admin has forbidden it here";
  byId("read-only-badge").hidden = !state.read_only;
  byId("show-jobs").hidden = !state.last_job;
  Object.assign(byId("show-jobs").lastChild, { textContent: state.running_jobs, hidden: !state.running_jobs });
  Object.assign(byId("cost"), { textContent: `· ${state.cost_in_words}`, hidden: !state.cost });
  byId("shared-badge").hidden = !state.shared;
});

byId("auto").onchange = async ({ target }) => {
  if (!(await request("PATCH", "", { mode: target.checked ? "auto" : "ask" }))) target.checked = chat.state.mode === "auto";
};

byId("show-changes").onclick = async () => (await import("./changes.js")).open();
byId("show-jobs").onclick = async () => (await import("./jobs.js")).open();
byId("settings").onbeforetoggle = () => import("./settings.js");
