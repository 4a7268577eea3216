// A reply while it grows. Nothing is redrawn under the reader's selection.
import { byId, element, fragment, styled } from "../dom.js";

const HOLDS_TEXT = "div, p, ul, ol, li, blockquote, pre, pre > code, h1, h2, h3, h4, h5, h6, table, tbody, tr, td";

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

let formulaStyles;

export function addCopyButtons(place) {
  if (place.querySelector("math")) formulaStyles ??= styled(byId("events"));
  for (const block of place.querySelectorAll(".code")) {
    const text = block.querySelector("code").textContent;
    block.append(element("button", { class: "button small", "data-copy": text, "aria-label": "Copy the code" }, "Copy"));
  }
  return place;
}

export class GrowingReply {
  #open = element("div", { class: "open" });
  #prose = element("div", { class: "prose", dir: "auto" }, this.#open);
  #thought;
  #tail;
  #held = null;
  #final = null;
  node = element("article", { class: "reply growing", "aria-busy": "true" }, this.#prose);

  constructor() {
    document.addEventListener("selectionchange", this);
  }

  think(text) {
    if (!this.#thought) {
      this.#thought = element("p");
      this.node.prepend(element("details", { class: "reasoning" }, element("summary", {}, "Reasoning"), this.#thought));
    }
    this.#thought.append(text);
  }

  add({ text, closed, open, rest }) {
    if (open !== undefined) this.#held = { closed: (this.#held?.closed ?? "") + closed, open, rest };
    else if (this.#held) this.#held.rest += text;
    if (!this.#redraw()) this.#append(text);
  }

  /** `final` is the finished reply, or nothing if this one is void. */
  finish(final) {
    if (this.#thought?.parentElement.open) final?.querySelector(".reasoning")?.setAttribute("open", "");
    this.#final = final ? [final] : [];
    this.handleEvent();
  }

  handleEvent() {
    if (!this.#final) return void this.#redraw();
    if (this.#final.length && isSelected(this.node)) return;
    document.removeEventListener("selectionchange", this);
    this.node.replaceWith(...this.#final);
  }

  #redraw() {
    if (!this.#held || isSelected(this.#open)) return false;
    const { closed, open, rest } = this.#held;
    this.#held = this.#tail = null;
    this.#open.before(addCopyButtons(fragment(closed)));
    this.#open.replaceChildren(fragment(open));
    this.#append(rest);
    return true;
  }

  #append(text) {
    if (!this.#tail) {
      let place = this.#open;
      for (let last; (last = place.lastElementChild)?.matches(HOLDS_TEXT); place = last) {
        if (last.nextSibling?.textContent.trim()) break;
      }
      place.append(element("span", { class: "appended" }, (this.#tail = new Text())));
    }
    this.#tail.appendData(text);
  }
}
