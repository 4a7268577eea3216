// The files that go with the next message: their uploads, and their row above the composer.
import { byId, element } from "../dom.js";
import { draft, keepDraft } from "./drafts.js";
import { announce, chat, request, showError, update, watch } from "./store.js";

const row = byId("attached");
const { most, mib } = row.dataset;
const underWay = new Map();
const chips = new Map();
const places = new Map();
let begun = 0;
const sizeOf = (bytes) => (bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`);

function chip(name, detail, remove, picture) {
  const made = byId("attached-chip").content.firstElementChild.cloneNode(true);
  if (picture) made.firstElementChild.replaceWith(element("img", { src: `/api/chats/${chat.id}/pictures/${picture}`, alt: "" }));
  made.querySelector("bdi").textContent = name;
  made.querySelector(".hint").append(detail);
  Object.assign(made.querySelector("button"), {
    ariaLabel: `Remove ${name}`,
    onclick: () => (remove(), byId("message").focus()),
  });
  return made;
}

function keep(files) {
  keepDraft({ files });
  update("files", files);
}

function chipFor({ id, name, size, remark, picture }) {
  function remove() {
    keep(draft.files.filter((file) => file.id !== id));
    request("DELETE", `/attachments/${id}`);
  }
  if (!chips.has(id)) chips.set(id, chip(name, remark || sizeOf(size), remove, picture));
  return chips.get(id);
}

function show() {
  const wanted = [...draft.files.map(chipFor), ...underWay.values()];
  for (const old of [...row.children]) if (!wanted.includes(old)) old.remove();
  wanted.forEach((node, index) => row.children[index] === node || row.insertBefore(node, row.children[index]));
  const { name, sees } = chat.sight;
  const notice = byId("blind");
  notice.hidden = !(name && !sees && draft.files.some((file) => file.picture));
  notice.querySelector("p").textContent =
    sees === false ? `${name} cannot see pictures, so it will only get their names.` : `${name} does not say whether it can see pictures.`;
}

/** `fetch` tells nothing of an upload's progress. True once the server has the file. */
function upload(file) {
  const sending = new XMLHttpRequest();
  const place = ++begun;
  const bar = element("progress", { "aria-label": `Uploading ${file.name}` });
  underWay.set(sending, chip(file.name, bar, () => sending.abort()));
  sending.upload.onprogress = ({ loaded, total }) => (loaded < total ? (bar.value = loaded / total) : bar.removeAttribute("value"));
  sending.responseType = "json";
  sending.open("POST", `/api/chats/${chat.id}/attachments`);
  sending.setRequestHeader("X-CSRFToken", document.querySelector('meta[name="csrf-token"]').content);
  const form = new FormData();
  form.append("file", file);
  sending.send(form);
  show();
  return new Promise((resolve, reject) => {
    sending.onabort = () => resolve(false);
    sending.onerror = () => reject(new Error(`${file.name} was not uploaded: it is a folder, or Loomweb does not answer.`));
    sending.onload = () => {
      if (sending.status !== 200) return reject(new Error(sending.response?.detail ?? `${file.name} was refused (${sending.status}).`));
      underWay.delete(sending);
      // Uploads end in any order, and "the first picture" must mean the one that was given first.
      places.set(sending.response.id, place);
      keep([...draft.files, sending.response].sort((a, b) => (places.get(a.id) ?? 0) - (places.get(b.id) ?? 0)));
      announce(`Attached ${sending.response.name}`);
      resolve(true);
    };
  }).finally(() => (underWay.delete(sending), show()));
}

async function addOne(file) {
  if (draft.files.length + underWay.size >= most) throw new Error(`A message may have ${most} attachments.`);
  if (file.size > mib * 2 ** 20) throw new Error(`${file.name} is over ${mib} MiB.`);
  return upload(file);
}

/** True if all of them were attached. */
export async function add(files) {
  const faults = new Set();
  showError("");
  const tell = ({ message }) => showError([...faults.add(message)].join(" "));
  return (await Promise.all(files.map((file) => addOne(file).catch(tell)))).every(Boolean);
}

watch("files", show);
watch("sight", show);
