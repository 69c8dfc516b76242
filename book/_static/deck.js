// A page that holds <div class="cp-deck"> is a deck, and each of its sections a slide.
document.addEventListener("DOMContentLoaded", () => {
  const holder = document.querySelector(".cp-deck");
  if (!holder) return;
  const deck = holder.parentElement;
  const slides = [...deck.querySelectorAll(":scope > section")];
  const presenting = () => deck.classList.contains("cp-presenting");
  const KEYS = "Next: → or Space. Back: ← or Shift+Space. First and last: Home, End. Sliders: ↑ ↓. Close: Esc.";
  let current = 0;
  // Leaving full screen scrolls the page, which must not count as the reader moving on.
  let leaving = false;
  let returnedTo = null;

  function show(index) {
    current = Math.max(0, Math.min(slides.length - 1, index));
    slides.forEach((slide, i) => slide.classList.toggle("cp-current", i === current));
    start.textContent = `Present from slide ${current + 1}`;
  }

  function turnTo(index) {
    show(index);
    deck.scrollTop = 0;
    deck.focus({ preventScroll: true }); // else Space would press the last button clicked
  }

  /** Follows the reader to the first slide that is at least half in view below the bar. */
  function follow(event) {
    // The window may still be resizing, so the slide returned to keeps its turn while its top shows.
    const top = returnedTo?.getBoundingClientRect().top;
    if (presenting() || leaving || (event?.type === "scroll" && top >= 0 && top < innerHeight)) return;
    returnedTo = null;
    const middle = (slide) => slide.getBoundingClientRect().top + slide.offsetHeight / 2;
    const first = slides.findIndex((slide) => middle(slide) > holder.getBoundingClientRect().bottom);
    // The last few slides cannot scroll up to the bar, so there a later one keeps its turn.
    const atEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    const named = slides.findIndex((slide) => slide.matches(":target"));
    show(first < 0 ? slides.length - 1 : atEnd ? Math.max(first, current, named) : first);
  }

  function present(on) {
    if (on === presenting()) return;
    deck.classList.toggle("cp-presenting", on);
    if (on) {
      deck.requestFullscreen?.().catch(() => {}); // refused, it still fills the window
      turnTo(current);
    } else {
      const slide = slides[current];
      leaving = true;
      const left = document.fullscreenElement ? document.exitFullscreen() : Promise.resolve();
      left.finally(() => {
        slide.scrollIntoView({ behavior: "instant" });
        [leaving, returnedTo] = [false, slide];
        show(slides.indexOf(slide));
        start.focus({ preventScroll: true });
      });
    }
  }

  function add(tag, textContent, className = "") {
    return holder.appendChild(Object.assign(document.createElement(tag), { textContent, className }));
  }

  function button(words, action, className) {
    const made = add("button", words, className);
    made.addEventListener("click", (event) => {
      action();
      if (!event.detail && presenting()) made.focus(); // pressed by a key, it can be pressed again
    });
    return made;
  }

  slides.forEach((slide, i) => {
    slide.classList.add("cp-slide");
    slide.dataset.number = `${i + 1} / ${slides.length}`;
  });
  deck.tabIndex = -1;
  const start = button("Present", () => present(true), "cp-start");
  button("Back", () => turnTo(current - 1));
  button("Next", () => turnTo(current + 1));
  button("Close", () => present(false));
  add("small", KEYS);
  follow();

  addEventListener("scroll", follow, { passive: true });
  addEventListener("hashchange", follow);
  document.addEventListener("fullscreenchange", () => document.fullscreenElement || present(false));
  // In the capture phase, or the theme would take the arrow keys to the next page.
  document.addEventListener("keydown", (event) => {
    if (!presenting()) return;
    event.stopPropagation();
    if (event.key === "Escape") present(false);
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === " " && event.target.matches("button, summary")) return;
    // Up and down are left to move a slider, or to scroll a slide that is taller than the screen.
    const [next, back] = [current + 1, current - 1];
    const to = {
      ArrowRight: next, PageDown: next, ArrowLeft: back, PageUp: back,
      " ": event.shiftKey ? back : next, Home: 0, End: slides.length - 1,
    }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    turnTo(to);
  }, true);
});
