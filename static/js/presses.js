// A press goes to what it was aimed at, or to nothing.

/** The usual longest gap within a double click, and time enough to see that something has changed. */
export const MOMENT_MS = 500;
const LONGEST_HOLD_MS = 1500;
const CLICK_MS = 50; // a tap's click comes a little after the finger has left
const CONTROLS = 'button, a[href], input, label, summary, [role="option"]';

let isDown = false;
let isClosingAnOverlay = false;
let lastClicked = null;
let held = null;
let holding;

export const isPressing = () => isDown;

export function controlAt(target) {
  const control = target.closest?.(CONTROLS) ?? null;
  return control?.control ?? control;
}

/** Puts a change off while a control is pressed, so that the control is still there when the press ends. */
export function betweenPresses(change) {
  if (held) held.push(change);
  else change();
}

function holdChangesFor(milliseconds) {
  held ??= [];
  clearTimeout(holding);
  holding = setTimeout(letChangesGo, milliseconds);
}

function letChangesGo() {
  const changes = held;
  held = null;
  for (const change of changes) change();
}

function onDown({ target }) {
  isDown = true;
  const overlay = document.querySelector(":popover-open");
  isClosingAnOverlay = Boolean(overlay) && !overlay.contains(target) && !target.closest("dialog") && controlAt(target)?.popoverTargetElement !== overlay;
  if (controlAt(target)) holdChangesFor(LONGEST_HOLD_MS);
}

function onUp() {
  isDown = false;
  if (held) holdChangesFor(CLICK_MS);
}

function drop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function onClick(event) {
  if (!event.detail) return; // a key or a script made it
  const control = controlAt(event.target);
  // A double click may turn a switch twice, but it runs no button twice and reaches nothing new.
  const isEcho = event.detail > 1 && control && (control !== lastClicked || control.matches("button"));
  if (isClosingAnOverlay || isEcho) drop(event);
  else lastClicked = control;
}

addEventListener("pointerdown", onDown, true);
for (const ending of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(ending, onUp, true);
// The browser closes a popover at a press outside it, and would pass that press on to the page.
addEventListener("mousedown", (event) => isClosingAnOverlay && drop(event), true);
addEventListener("click", onClick, true);
