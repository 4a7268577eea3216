// The model's checklist, and the offer to carry out one that a read-only chat has made.
import { byId, fragment, styled } from "../dom.js";
import { send } from "./composer.js";
import { chat, isGone, request, watch } from "./store.js";

const panel = byId("plan");
const offer = panel.querySelector(":scope > .row");
let drawn = null;

function show() {
  const { plan, state } = chat;
  panel.hidden = !plan?.total;
  if (plan && plan.seq !== drawn) {
    const [line, steps] = fragment(plan.html).firstElementChild.children;
    const { scrollTop } = panel.querySelector("ol");
    panel.querySelector("summary > span").replaceWith(line);
    panel.querySelector("ol").replaceWith(steps);
    steps.scrollTop = scrollTop;
    drawn = plan.seq;
  }
  const isOffered = chat.isAuthor && state.read_only && state.state === "idle" && plan?.left > 0 && !isGone();
  if (isOffered && offer.hidden) panel.firstElementChild.open = true;
  offer.hidden = !isOffered;
}

offer.querySelector("button").onclick = async () => {
  // Every tab that shows this plan makes the same key, so it is carried out once.
  const key = `plan-after-${chat.state.last_seq}`;
  if (await request("PATCH", "", { read_only: false })) send("This chat is no longer read-only. Carry out the plan.", key);
};

await styled(panel);
for (const name of ["plan", "state", "connection"]) watch(name, show);
