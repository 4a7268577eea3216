// Buttons that copy, and forms that ask first.

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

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
