// Makes links of the paths that name a file.
import { api } from "../api.js";
import { chat } from "./store.js";

let timer;

async function link() {
  const links = [...document.querySelectorAll("#events [data-file]:not([href])")];
  const paths = [...new Set(links.map((each) => each.dataset.file))].slice(-500);
  const found = await api("POST", `/chats/${chat.id}/files/existing`, { paths }).catch(() => []);
  for (const each of links.filter((each) => found.includes(each.dataset.file))) {
    each.href = `/api/chats/${chat.id}/file?path=${encodeURIComponent(each.dataset.file)}`;
    each.hidden = false;
    each.onclick = (event) => {
      event.preventDefault();
      import("./viewer.js").then(({ view }) => view(each));
    };
  }
}

export function linkSoon() {
  clearTimeout(timer);
  timer = setTimeout(link, 150);
}
