// Says when the page is cut off, and whether that will pass.
import { byId } from "../dom.js";
import { giveBack } from "./composer.js";
import { settle } from "./outbox.js";
import { chat, isGone, watch } from "./store.js";

const REASONS = {
  reconnecting: "Reconnecting… The turn goes on, and nothing you type is lost.",
  refused: "You can no longer open this chat. It was deleted, or your access has ended.",
  "signed-out": "You are signed out. What you have typed is kept.",
};

watch("connection", (connection) => {
  const notice = byId("offline");
  notice.hidden = !REASONS[connection];
  notice.querySelector("p").textContent = REASONS[connection] ?? "";
  for (const link of notice.querySelectorAll("a")) link.hidden = link.dataset.when !== connection;
  byId("send").disabled = isGone();
  if (isGone()) for (const { key } of chat.unsent.toReversed()) giveBack(settle(key));
});
