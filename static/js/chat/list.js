// The list of chats on the left.
import { byId, element } from "../dom.js";
import { onUpdates } from "../updates.js";
import { chat } from "./store.js";

const BADGES = { waiting: ["warn", "Needs you"], running: ["info", "Working"] };
const SHARED_BADGES = { ...BADGES, waiting: ["info", "Waiting"] };

function link({ id, title, state }, badges) {
  const [tone, label] = badges[state] ?? [];
  return element(
    "a",
    { class: "chat-link", href: `/chats/${id}`, "aria-current": id === chat.id && "page" },
    element("span", { class: "grow truncate" }, title || "Untitled chat"),
    label && element("span", { class: `badge ${tone}` }, label),
  );
}

onUpdates(({ chats, shared }) => {
  const list = byId("chat-list");
  const focused = list.contains(document.activeElement) && document.activeElement.pathname;
  const groups = [...Map.groupBy(chats, (line) => line.project).values()].map((lines) => [lines[0].project_name, lines, BADGES]);
  if (shared.length) groups.push(["Shared with you", shared, SHARED_BADGES]);
  const nodes = groups.flatMap(([name, lines, badges]) => [element("h2", { class: "group truncate" }, name), ...lines.map((line) => link(line, badges))]);
  list.replaceChildren(...(nodes.length ? nodes : [element("p", {}, "Your chats are listed here once you send a message.")]));
  if (focused) list.querySelector(`[href="${focused}"]`)?.focus();
});
