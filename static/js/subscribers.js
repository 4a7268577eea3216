// Ticks every project's box, or none.
for (const button of document.querySelectorAll("[data-tick]")) {
  button.onclick = () => {
    for (const box of document.querySelectorAll("[data-project]")) box.checked = button.dataset.tick === "all";
  };
}
