// Follows the end of the chat, until the reader scrolls up. It keeps still while a control may be about to be pressed.
import { byId } from "../dom.js";
import { controlAt, MOMENT_MS } from "../presses.js";
import { waitingRequest } from "./store.js";

const NEAR_PX = 24;
const RESTING_MS = 2000;
const scroller = byId("scroller");
const thread = scroller.firstElementChild;
const jumpListeners = [];
let following = true;
let lastTop = 0;
let aimedAt = null; // the control that the pointer was moved onto
let shownRequest = null;
let lettingGo;

const gap = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
const isHeld = () => aimedAt?.isConnected || (shownRequest !== null && shownRequest === waitingRequest());

/** `listener` is called when the page itself has scrolled. */
export const onJump = (listener) => jumpListeners.push(listener);

function answersAreInView() {
  const answers = waitingRequest()?.querySelector("[data-answer=deny]").getBoundingClientRect();
  const view = scroller.getBoundingClientRect();
  return Boolean(answers) && answers.top >= view.top && answers.bottom <= view.bottom;
}

function noticeScrolling() {
  if (scroller.scrollTop < lastTop && gap() > 2) following = false;
  else if (scroller.scrollTop > lastTop && gap() < NEAR_PX) following = true;
  lastTop = scroller.scrollTop;
  byId("latest").hidden = (following && !isHeld()) || gap() < NEAR_PX || answersAreInView();
}

/** To the end, or to a request that has further calls below it. */
function jump() {
  const before = scroller.scrollTop;
  thread.style.minHeight = "";
  scroller.scrollTop = scroller.scrollHeight;
  shownRequest = waitingRequest();
  if (shownRequest?.parentElement.nextElementSibling) shownRequest.scrollIntoView({ block: "nearest" });
  lastTop = scroller.scrollTop;
  byId("latest").hidden = true;
  if (lastTop !== before) for (const listener of jumpListeners) listener();
}

/** When the view grows or the thread shrinks, the browser pulls the end down. Blank space takes that up. */
function keepStill() {
  if (scroller.scrollTop >= lastTop || gap() > 2) return;
  thread.style.minHeight = `${lastTop + scroller.clientHeight}px`;
  scroller.scrollTop = lastTop;
}

/** Also for when the thread has shrunk: if it grew again before the scroll event, that would pass for the reader's scrolling. */
export function settleScrolling() {
  if (isHeld()) keepStill();
  noticeScrolling();
}

function follow() {
  settleScrolling(); // the scroll event may not have come yet
  if (following && !isHeld()) jump();
}

export function toTheEnd() {
  following = true;
  aimedAt = null;
  if (!answersAreInView()) jump();
}

/** For something added above what is in view. */
export function keepingThePlace(change) {
  const fromTheEnd = scroller.scrollHeight - scroller.scrollTop;
  change();
  scroller.scrollTop = scroller.scrollHeight - fromTheEnd;
}

function letGoAfter(milliseconds) {
  lettingGo ??= setTimeout(() => {
    aimedAt = lettingGo = null;
    follow();
  }, milliseconds);
}

function noticePointer({ target, pointerType }) {
  const control = pointerType !== "touch" && thread.contains(target) && controlAt(target);
  if (!control) return aimedAt && letGoAfter(MOMENT_MS);
  clearTimeout(lettingGo);
  [aimedAt, lettingGo] = [control, null];
  // A card's heading is as wide as the thread, so a pointer often comes to rest on one by chance.
  if (control.matches("summary")) letGoAfter(RESTING_MS);
}

scroller.addEventListener("scroll", settleScrolling);
addEventListener("pointermove", noticePointer);
// What the reader unfolds must not slide away.
scroller.addEventListener("click", (event) => {
  if (event.target.closest("summary")) following = false;
});
byId("latest").onclick = toTheEnd;
const resizing = new ResizeObserver(follow);
resizing.observe(scroller);
for (const part of thread.children) resizing.observe(part);
