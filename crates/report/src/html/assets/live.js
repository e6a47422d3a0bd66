// While a page says that it is live, fetches it anew and swaps in the parts that changed.

const PAUSE = 1000;

/** @param {Document} page */
const isLive = (page) => page.querySelector("meta[name=live]") !== null;

/** @param {Element} fresh */
function swap(fresh) {
  const shown = document.getElementById(fresh.id);
  if (!shown || shown.isEqualNode(fresh)) return false;
  const focused = shown.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  shown.replaceWith(fresh);
  [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  return true;
}

async function refresh() {
  const began = performance.now();
  const response = document.hidden ? null : await fetch(location.pathname + location.search).catch(() => null);
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const swapped = [...page.querySelectorAll("[data-live]")].filter(swap);
    if (swapped.some((part) => part.id === "rows")) document.dispatchEvent(new Event("rows"));
    if (!isLive(page)) return;
  }
  // A large run is asked for less often, so that watching it does not slow it.
  setTimeout(refresh, PAUSE + 4 * (performance.now() - began));
}

if (isLive(document)) setTimeout(refresh, PAUSE);
