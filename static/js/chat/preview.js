// A skill's text, with a field for running it. It is loaded when it is first opened.
import { byId, fragment, plural } from "../dom.js";
import { addCopyButtons } from "./reply.js";
import { canRun, run } from "./skills.js";
import { request } from "./store.js";

export async function preview(skill) {
  const shown = await request("GET", `/skill?name=${encodeURIComponent(skill.name)}`);
  if (!shown) return;
  byId("preview-name").textContent = skill.name;
  byId("preview-about").textContent = `${skill.description} · ~${shown.tokens} tokens · ${plural(shown.files.length, "file")}`;
  byId("preview-text").replaceChildren(addCopyButtons(fragment(shown.html)));
  const form = byId("preview-run");
  form.hidden = !canRun(skill);
  form.reset();
  form[0].placeholder = skill.argument_hint || "Anything to add (optional)";
  form.onsubmit = (event) => {
    event.preventDefault();
    run(skill, form[0].value);
  };
  byId("preview").showModal();
}
