// Opens again the folds that the reader left open, on going back to a page or reloading it.
// The browser then restores the scroll position itself, since the page is as long as it was.
document.addEventListener("DOMContentLoaded", () => {
  const folds = [...document.querySelectorAll(".bd-article :is(details, .admonition.toggle)")];
  const isOpen = (fold) => fold.open ?? !fold.classList.contains("toggle-hidden");
  const key = `cp-folds ${location.pathname}`;

  if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") {
    const saved = JSON.parse(sessionStorage.getItem(key)) ?? [];
    folds.forEach((fold, i) => {
      if (saved.length !== folds.length || saved[i] === isOpen(fold)) return;
      fold.querySelector("summary, .admonition-title").click();
    });
  }
  addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(folds.map(isOpen))));
});
