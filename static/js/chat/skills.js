// The sidebar of skills, and what the chat says of those that are not loaded.
import { byId, coded, element, plural } from "../dom.js";
import { matcher } from "../matching.js";
import { betweenPresses, MOMENT_MS } from "../presses.js";
import { send, submit } from "./composer.js";
import { chat, request, watch } from "./store.js";

const GROUPS = { project: "This project", command: "Commands", library: "From the library", global: "In every project" };
const SETTLING_MS = 3000;
const groupOf = (skill) => (skill.is_command ? "command" : skill.source);
const filter = byId("skill-filter");
export const canRun = (skill) => chat.isAuthor && skill.enabled && skill.user_invocable;
const wishes = new Map();
let waved = "";

export function run(skill, text = "") {
  if (!send(`${skill.typed_as} ${text}`.trim())) return;
  byId("preview").close();
  byId("skills").togglePopover(false);
}

/** The row stays under the pointer, so it rests for a moment after a press. */
function runFromRow(skill, runner) {
  if (runner.ariaDisabled) return;
  runner.ariaDisabled = "true";
  setTimeout(() => (runner.ariaDisabled = null), MOMENT_MS);
  run(skill);
}

/** News of an earlier press may still be on its way, so a switch shows the last one for a while. */
async function setEnabled(skill, enabled) {
  const wish = { enabled };
  wishes.set(skill.name, wish);
  const names = new Set([...chat.state.switched_off, ...wishes.keys()]);
  const isSaved = await request("PATCH", "", { switched_off: [...names].filter((name) => !wishes.get(name)?.enabled) });
  const forget = () => {
    if (wishes.get(skill.name) !== wish) return;
    wishes.delete(skill.name);
    if (chat.loaded.skills.some((now) => now.name === skill.name && now.enabled !== enabled)) showSkills();
  };
  setTimeout(betweenPresses, isSaved ? SETTLING_MS : 0, forget);
}

function row(skill) {
  const node = byId("skill-row").content.firstElementChild.cloneNode(true);
  const [runner, viewer, toggle] = node.children;
  runner.children[0].textContent = skill.is_command ? skill.typed_as : skill.name;
  runner.children[1].textContent = skill.description;
  Object.assign(runner, { disabled: !canRun(skill), ariaLabel: `Run ${skill.name}`, onclick: () => runFromRow(skill, runner) });
  runner.title = skill.user_invocable ? skill.description : "Only the model loads this skill";
  Object.assign(viewer, { ariaLabel: `Preview ${skill.name}`, title: "Preview", onclick: async () => (await import("./preview.js")).preview(skill) });
  Object.assign(toggle, { checked: (wishes.get(skill.name) ?? skill).enabled, disabled: !chat.isAuthor, ariaLabel: `Use ${skill.name} in this chat` });
  toggle.onchange = () => setEnabled(skill, toggle.checked);
  return node;
}

function showSkills() {
  const list = byId("skill-list");
  const focused = list.contains(document.activeElement) && document.activeElement.ariaLabel;
  const fits = matcher(filter.value);
  const skills = chat.loaded.skills.filter((skill) => fits(`${skill.name} ${skill.description}`));
  const nodes = Object.entries(GROUPS).flatMap(([group, heading]) => {
    const inGroup = skills.filter((skill) => groupOf(skill) === group);
    return [...new Set(inGroup.map((skill) => skill.library))].sort().flatMap((library) => [
      element("h3", { class: "group" }, library ? `${heading} ${library}` : heading),
      ...inGroup.filter((skill) => skill.library === library).map(row),
    ]);
  });
  const none = chat.loaded.skills.length ? "No skill matches." : "No skill is loaded. A skill is a folder with a SKILL.md, in the project’s .loom/skills or your own ~/.loom/skills.";
  list.replaceChildren(...(nodes.length ? nodes : [element("p", {}, none)]));
  filter.hidden = !chat.loaded.skills.length;
  if (focused) list.querySelector(`[aria-label="${CSS.escape(focused)}"]`)?.focus();
}

function showWithheld({ context, warnings, withheld, library_short, asks, error }) {
  byId("context").textContent = context;
  byId("not-loaded").hidden = !withheld;
  byId("not-loaded").textContent = `${plural(withheld, "item")} not loaded. Review`;
  byId("library-short").hidden = !library_short;
  byId("library-short").textContent = `${plural(library_short, "library skill")} not loaded: this project requires more approvals`;
  byId("withheld").hidden = !(asks || error) || String(warnings) === waved;
  const text = warnings.length === 1 ? warnings[0] : `${plural(withheld, "item")} will not load until reviewed`;
  byId("withheld").querySelector("p").replaceChildren(...coded(error || text));
}

byId("withheld").querySelector("button").onclick = () => {
  waved = String(chat.loaded.warnings);
  showWithheld(chat.loaded);
  submit();
};
filter.oninput = showSkills;
watch("loaded", showSkills);
watch("loaded", showWithheld);
watch("loaded", ({ mcp_servers }) => chat.isAuthor && mcp_servers.length && import("./mcp.js"));
