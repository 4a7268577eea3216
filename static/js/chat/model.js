// Names the chat's model, and says before a message is typed that it is not ready.
import { api } from "../api.js";
import { byId, coded } from "../dom.js";
import { chat, update, watch } from "./store.js";

let checked = null;

async function check() {
  const { name, trouble, abilities, key } = await api("GET", `/chats/${chat.id}/model`).catch(() => ({}));
  update("sight", trouble ? {} : { name, sees: abilities ? abilities.sees : false });
  byId("model").textContent = name ? ` · ${name}${{ own: " (your key)", server: " (server’s key)" }[key] ?? ""}` : "";
  byId("no-model").hidden = !trouble;
  byId("no-model").querySelector("p").replaceChildren(...coded(trouble ?? ""));
}

watch("state", ({ model, state }) => {
  const mayBeFixed = !byId("no-model").hidden && state === "idle";
  if (chat.isAuthor && (model !== checked || mayBeFixed)) check();
  checked = model;
});
