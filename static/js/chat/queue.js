// The messages that wait above the composer: for their turn, or for the connection.
import { byId, element } from "../dom.js";
import { giveBack } from "./composer.js";
import { chat, isGone, request, watch } from "./store.js";

const row = (label, text, button) =>
  element("li", {}, element("span", { class: "badge" }, label), element("span", { class: "grow truncate" }, text), button);

function queued({ id, text, attachments, steers }) {
  async function remove({ target }) {
    target.disabled = true;
    if ((await request("DELETE", `/queue/${id}`)) === undefined) target.disabled = false;
    else giveBack({ text, files: attachments });
  }
  return row(steers ? "Steering" : "Queued", [text, ...attachments.map(({ name }) => name)].filter(Boolean).join(" · "), element("button", { class: "link", onclick: remove }, "Remove"));
}

function show() {
  const unsent = chat.connection === "reconnecting" ? chat.unsent : [];
  const waiting = isGone() ? [] : chat.state.queue;
  byId("queue").replaceChildren(...waiting.map(queued), ...unsent.map(({ text }) => row("Not sent yet", text)));
}

for (const name of ["state", "unsent", "connection"]) watch(name, show);
