// Prints every page in the light theme. Browsers leave out backgrounds, so the dark one is illegible.
(() => {
  const { dataset } = document.documentElement;
  let onScreen;

  function lighten(printing) {
    if (printing) [onScreen, dataset.theme] = [onScreen ?? dataset.theme, "light"];
    else [dataset.theme, onScreen] = [onScreen ?? dataset.theme, undefined];
  }

  addEventListener("beforeprint", () => lighten(true));
  addEventListener("afterprint", () => lighten(false));
})();
