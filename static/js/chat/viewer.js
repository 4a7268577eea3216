// A project's file: its text at a line, a picture, or a download. It is loaded when it is first opened.
import { api } from "../api.js";
import { byId, element, fragment, styled } from "../dom.js";
import { chat } from "./store.js";

const viewer = byId("viewer");
const body = byId("viewer-body");
const download = byId("viewer-download");
const isStyled = styled(viewer);
let latest;

export async function view({ href, dataset: { file, line } }) {
  const query = new URLSearchParams({ path: file, line: line ?? 1 });
  const asked = (latest = api("GET", `/chats/${chat.id}/file/view?${query}`).catch((error) => ({ error })));
  await isStyled;
  byId("viewer-name").textContent = file.replace(/^:\//, "");
  download.hidden = true;
  body.replaceChildren(element("p", { class: "hint", role: "status" }, "Loading…"));
  if (!viewer.open) viewer.showModal();
  const { html, error } = await asked;
  if (asked !== latest) return;
  body.replaceChildren(error ? element("p", { class: "notice danger", role: "alert" }, error.message) : fragment(html));
  Object.assign(download, { href, hidden: Boolean(error) });
  body.querySelector(".framed")?.focus();
  const meant = line && body.querySelector(`[data-line="${Number(line)}"]`);
  if (!meant) return;
  meant.ariaCurrent = "location";
  meant.scrollIntoView({ block: "center" });
}
