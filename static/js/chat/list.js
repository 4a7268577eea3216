// The list of chats on the left.
import { byId, element } from "../dom.js";
import { onUpdates } from "../updates.js";
import { chat } from "./store.js";

const BADGES = { waiting: ["warn", "Needs you"], running: ["info", "Working"] };
const SHARED_BADGES = { ...BADGES, waiting: ["info", "Waiting"] };
const FORK = /^(.*?)(?: \((fork(?: \d+)?)\))?$/s;

const list = byId("chat-list");
const links = new Map();
let latest = null;
let isPointedAt = false;

/** The same element every time, so that a press survives an update. */
function link({ id, title, state }, badges) {
  if (!links.has(id)) {
    const parts = [element("span", { class: "grow truncate" }), element("span", { class: "hint fork" }), element("span")];
    links.set(id, element("a", { class: "chat-link", href: `/chats/${id}`, "aria-current": id === chat.id && "page" }, ...parts));
  }
  const [name, mark, badge] = links.get(id).children;
  // A long title is cut at its end, which is where a fork's number stands.
  const [, stem, fork = ""] = title.match(FORK);
  const [tone, label = ""] = badges[state] ?? [];
  name.textContent = stem || "Untitled chat";
  Object.assign(mark, { textContent: fork, hidden: !fork });
  Object.assign(badge, { textContent: label, hidden: !label, className: `badge ${tone}` });
  return links.get(id);
}

function draw() {
  if (!latest) return;
  const { chats, shared, more } = latest;
  const groups = [...Map.groupBy(chats, (line) => line.project).values()].map((lines) => [lines[0].project_name, lines, BADGES]);
  if (shared.length) groups.push(["Shared with you", shared, SHARED_BADGES]);
  const nodes = groups.flatMap(([name, lines, badges]) => [element("h2", { class: "group truncate" }, name), ...lines.map((line) => link(line, badges))]);
  if (more) nodes.push(element("a", { class: "button quiet small", href: "/" }, "All chats"));
  // Rows keep their places under a pointer.
  if (isPointedAt && list.querySelector("a")) return;
  const focused = list.contains(document.activeElement) && document.activeElement;
  list.replaceChildren(...(nodes.length ? nodes : [element("p", {}, "Your chats are listed here once you send a message.")]));
  if (focused) focused.focus();
}

list.onpointerenter = ({ pointerType }) => (isPointedAt = pointerType === "mouse");
list.onmouseleave = () => {
  isPointedAt = false;
  draw();
};

onUpdates((updates) => {
  latest = updates;
  draw();
});
