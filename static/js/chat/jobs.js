// The Jobs panel. It is loaded when it is first opened, and asks for news only while it is open.
import { api } from "../api.js";
import { byId, element, styled } from "../dom.js";
import { betweenPresses } from "../presses.js";
import { chat } from "./store.js";

const POLL_MS = 1000;
const panel = byId("jobs-panel");
const list = byId("jobs-list");
const isStyled = styled(panel);

const cards = new Map();
let timer = null;
let asked = 0;

function showFailure(text) {
  byId("jobs-state").textContent = text;
}

async function stop(number) {
  try {
    await api("POST", `/chats/${chat.id}/jobs/${number}/stop`);
    load();
  } catch (error) {
    showFailure(error.message);
  }
}

function newCard({ number, command }) {
  const button = element("button", { class: "button small", "aria-label": `Stop job ${number}`, onclick: () => stop(number) }, "Stop");
  const head = element("div", { class: "row nowrap" }, element("h3", {}, `Job ${number}`), element("span", { class: "badge" }), element("span", { class: "grow" }), button);
  const output = element("pre", { tabindex: 0, role: "group", "aria-label": `Output of job ${number}` });
  const body = element("div", { class: "job-body stack tight" }, output, element("p", { class: "hint keep-lines" }));
  const card = element("section", { class: "job stack tight" }, head, element("p", { class: "command mono", tabindex: 0 }, command), body);
  cards.set(number, card);
  return card;
}

function standing({ running, why, status }) {
  if (running) return why ? ["stopping…", "warn"] : ["running", "ok"];
  return why ? ["ended", ""] : [`exit status ${status}`, status ? "danger" : ""];
}

function fill(card, job) {
  const [words, tone] = standing(job);
  Object.assign(card.querySelector(".badge"), { textContent: words, className: `badge ${tone}` });
  const [button, output] = [card.querySelector("button"), card.querySelector("pre")];
  if (!job.running && document.activeElement === button) output.focus();
  button.hidden = !job.running;
  const isAtTheEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 8;
  card.querySelector(".hint").textContent = [!job.running && job.why && `Ended because ${job.why}.`, job.notes].filter(Boolean).join("\n");
  const text = (job.output_start ? "[… earlier output cut …]\n" : "") + job.output.trimEnd();
  const selection = getSelection();
  if (!selection.isCollapsed && output.contains(selection.anchorNode)) return;
  if (output.textContent !== text) output.textContent = text;
  if (isAtTheEnd) output.scrollTop = output.scrollHeight;
}

/** Running jobs come first when the panel opens. Later ones go below, so that no button moves. */
function show(jobs) {
  for (const job of jobs.toSorted((a, b) => b.running - a.running || b.number - a.number)) {
    fill(cards.get(job.number) ?? list.appendChild(newCard(job)), job);
  }
}

async function load() {
  clearTimeout(timer);
  if (!panel.open) return;
  const turn = ++asked;
  const answer = await api("GET", `/chats/${chat.id}/jobs`).catch((error) => error);
  if (turn !== asked) return;
  showFailure(answer.message ?? "");
  if (Array.isArray(answer)) betweenPresses(() => show(answer));
  timer = setTimeout(load, POLL_MS);
}

export async function open() {
  await isStyled;
  if (panel.open) return;
  cards.clear();
  list.replaceChildren();
  panel.showModal();
  load();
}
