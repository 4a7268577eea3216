// Follows the end of the chat, until the reader scrolls up.
import { byId } from "../dom.js";

const NEAR_PX = 24;
const scroller = byId("scroller");
let following = true;
let lastTop = 0;

const gap = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

function noticeScrolling() {
  if (scroller.scrollTop < lastTop && gap() > 2) following = false;
  else if (scroller.scrollTop > lastTop && gap() < NEAR_PX) following = true;
  lastTop = scroller.scrollTop;
  byId("latest").hidden = following || gap() < NEAR_PX;
}

function follow() {
  // The scroll event may not have come yet.
  noticeScrolling();
  if (following) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

export function toTheEnd() {
  scroller.scrollTop = lastTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  following = true;
  byId("latest").hidden = true;
}

/** For something added above what is in view. */
export function keepingThePlace(change) {
  const fromTheEnd = scroller.scrollHeight - scroller.scrollTop;
  change();
  scroller.scrollTop = scroller.scrollHeight - fromTheEnd;
}

scroller.addEventListener("scroll", noticeScrolling);
// What the reader unfolds must not slide away.
scroller.addEventListener("click", (event) => {
  if (event.target.closest("summary")) following = false;
});
byId("latest").onclick = toTheEnd;
const resizing = new ResizeObserver(follow);
resizing.observe(scroller);
resizing.observe(scroller.firstElementChild);
