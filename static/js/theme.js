// A classic script, not a module: it must run before the first paint, or the wrong theme flashes.
{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

  const apply = (theme) => {
    if (theme) root.dataset.theme = theme;
    else delete root.dataset.theme;
  };

  try {
    apply(localStorage.getItem("theme"));
  } catch {
    // With storage blocked, the page follows the system.
  }

  addEventListener("storage", (event) => event.key === "theme" && apply(event.newValue));

  addEventListener("click", (event) => {
    if (!event.target.closest?.("[data-theme-toggle]")) return;
    const next = (root.dataset.theme ?? system()) === "dark" ? "light" : "dark";
    // Choosing the system's own theme goes back to following it.
    apply(next === system() ? null : next);
    try {
      if (root.dataset.theme) localStorage.setItem("theme", next);
      else localStorage.removeItem("theme");
    } catch {
      // The choice then lasts for this page alone.
    }
  });
}
