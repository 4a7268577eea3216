import { element } from "./dom.js";
import { betweenPresses } from "./presses.js";

// Safari ends a composition before it sends the key that ended it.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

let made = 0;

/** Paths differ at either end, so all of one is shown, with its last part standing out. */
function pathLabel(path) {
  const start = path.slice(0, -1).lastIndexOf("/") + 1;
  return element("span", {}, element("span", { class: "folder" }, path.slice(0, start)), element("span", { class: "name" }, path.slice(start)));
}

/**
 * A list under a field. `find` gives options of {label or path, hint, choose}, perhaps later.
 * One that `mustBePicked` is never selected by itself, so that a bare Enter does not choose it.
 */
export class Suggestions {
  options = [];
  #selected = -1;
  #asked = 0;

  constructor(field, find, { selectFirst = true, stays = false } = {}) {
    Object.assign(this, { field, find, selectFirst });
    const id = `suggestions-${made++}`;
    this.list = element("div", { id, class: "suggestions", role: "listbox", "aria-label": "Suggestions", tabindex: 0, hidden: "" });
    field.after(this.list);
    field.setAttribute("aria-controls", id);
    field.setAttribute("aria-autocomplete", "list");
    if (field.tagName === "INPUT") field.role = "combobox";
    this.#show([]);
    field.addEventListener("input", () => this.refresh());
    field.addEventListener("keydown", (event) => this.#onKey(event, stays));
    if (!stays) field.addEventListener("blur", () => this.close());
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  async refresh() {
    const asked = ++this.#asked;
    const isCurrent = () => asked === this.#asked;
    let options = this.find(isCurrent);
    // What was offered for the old text must not be chosen for the new.
    if (options.then) this.#select(-1);
    if (options.then) options = await options.catch(() => []);
    betweenPresses(() => isCurrent() && this.#show(options));
  }

  close() {
    this.#asked++;
    this.#show([]);
  }

  #show(options) {
    this.options = options;
    const rows = options.map(({ label, path, hint, choose }, index) =>
      element(
        "div",
        { id: `${this.list.id}-${index}`, role: "option", "aria-label": path, onclick: choose },
        path ? pathLabel(path) : element("span", {}, label),
        element("span", { class: "muted truncate" }, hint),
      ),
    );
    this.list.replaceChildren(...rows);
    this.list.hidden = !options.length;
    if (this.field.role) this.field.ariaExpanded = String(options.length > 0);
    this.#select(this.selectFirst && !options[0]?.mustBePicked ? 0 : -1);
  }

  #select(index) {
    this.#selected = index;
    const rows = [...this.list.children];
    rows.forEach((row, at) => (row.ariaSelected = String(at === index)));
    if (rows[index]) this.field.setAttribute("aria-activedescendant", rows[index].id);
    else this.field.removeAttribute("aria-activedescendant");
    rows[index]?.scrollIntoView({ block: "nearest" });
  }

  #onKey(event, stays) {
    const count = this.options.length;
    if (!count || isComposing(event) || event.shiftKey) return;
    const selected = this.options[this.#selected];
    if (event.key === "ArrowDown") this.#select((this.#selected + 1) % count);
    else if (event.key === "ArrowUp") this.#select((Math.max(this.#selected, 0) + count - 1) % count);
    else if (event.key === "Escape" && !stays) this.close();
    else if (selected && (event.key === "Tab" ? !stays : event.key === "Enter" && !selected.isTyped)) selected.choose();
    else return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}

/** Waits for a pause in the typing before it asks the server. */
export async function afterAPause(isCurrent, ask) {
  await new Promise((resolve) => setTimeout(resolve, 90));
  return isCurrent() ? ask() : [];
}
