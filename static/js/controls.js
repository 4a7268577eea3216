// What all pages share: forms that ask first and are sent once, and buttons that copy.
// This is no module, so that it runs before there is anything to press.

{
  // Nothing tells a page that its form gave a download, or was stopped, so the wait has an end.
  const WAIT_MS = 5000;
  let sent = null;
  let sawFirstPress = false;

  // A later listener may have cancelled the event, and then nothing was sent.
  const isOnItsWay = (form) => sent?.form === form && !sent.event.defaultPrevented && performance.now() - sent.at < WAIT_MS;

  addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    const form = event.target;
    if (isOnItsWay(form)) return event.preventDefault();
    const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
    if (question && !confirm(question)) return event.preventDefault();
    if (form.getAttribute("method") === "post") sent = { form, event, at: performance.now() };
  });

  // A double click that began on the page before was not aimed at anything on this one.
  const dropStrayPress = (event) => {
    if (event.type === "mousedown" && event.detail === 1) sawFirstPress = true;
    if (event.detail < 2 || sawFirstPress) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const type of ["mousedown", "mouseup", "click", "dblclick"]) addEventListener(type, dropStrayPress, true);

  addEventListener("pageshow", (event) => {
    if (!event.persisted) return;
    sent = null;
    sawFirstPress = false;
  });
}

addEventListener("click", async (event) => {
  const button = event.target.closest?.("[data-copy]");
  if (!button) return;
  const copied = await navigator.clipboard?.writeText(button.dataset.copy).then(() => true, () => false);
  if (!copied) return void prompt("Copy this:", button.dataset.copy);
  if (button.dataset.copied) return;
  const face = [...button.childNodes];
  button.dataset.copied = "true";
  button.replaceChildren(button.matches(".square") ? "✓" : "Copied");
  setTimeout(() => {
    button.replaceChildren(...face);
    delete button.dataset.copied;
  }, 1500);
});
