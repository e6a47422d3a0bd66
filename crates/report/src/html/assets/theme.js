// Follows the system's theme until the reader chooses one.
{
  const root = document.documentElement;
  root.classList.add("scripted");

  /**
   * Sandboxed pages, as on many CI servers, are refused storage. The choice then lasts for one page.
   * @template T
   * @param {(storage: Storage) => T} use
   */
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };

  root.dataset.theme = withStorage((storage) => storage.getItem("muster-theme")) ?? "";

  document.addEventListener("click", (event) => {
    if (!(event.target instanceof Element && event.target.closest("#theme"))) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = theme;
    withStorage((storage) => storage.setItem("muster-theme", theme));
    document.dispatchEvent(new Event("theme"));
  });
}
