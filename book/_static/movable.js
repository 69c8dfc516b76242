// Fills each <div class="cp-movable" data-figure="NAME"> with a figure that the reader can move.
// A classic script with no imports, since modules do not load over file://.
(() => {
  "use strict";

  // The colours and markers of causalpref.book.figures. Naive and RATE keep theirs.
  const ORANGE = { colour: "#D55E00", marker: "M-4.5-4.5h9v9h-9z" };
  const BLUE = { colour: "#56B4E9", marker: "M0-6l6 10.5h-12z" };
  const GREEN = { colour: "#009E73", marker: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z" };
  const PINK = { colour: "#CC79A7", marker: "M0-6l6 6l-6 6l-6-6z" };
  const DASHED = { colour: "currentColor", dashed: true };

  const sigmoid = (u) => 1 / (1 + Math.exp(-u));
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const spaced = (from, to, count) =>
    Array.from({ length: count }, (_, i) => from + ((to - from) * i) / (count - 1));

  const fixed = (value, digits = 2) => value.toFixed(digits).replace("-", "−");
  const percent = (value, digits = 0) => `${fixed(100 * value, digits)}%`;
  const whole = (value) => value.toLocaleString("en-GB");
  const shown = (name, text) => `<b data-number="${name}">${text}</b>`;

  // Drawing. One unit is about one pixel on a phone, and the picture only grows from there.

  const [WIDTH, HEIGHT] = [330, 250];

  /** Scales for two axes, each {from, to, ticks, label, log}, and the markup that draws them. */
  function axes(across, up, { square = false } = {}) {
    const [top, bottom] = [10, HEIGHT - 42];
    const [left, right] = square ? [72, 72 + bottom - top] : [66, WIDTH - 12];
    const scale = ({ from, to, log }, start, end) => {
      const warp = log ? Math.log : Number;
      return (value) => {
        const along = (warp(value) - warp(from)) / (warp(to) - warp(from));
        return start + (end - start) * Math.min(1, Math.max(0, along));
      };
    };
    const [x, y] = [scale(across, left, right), scale(up, bottom, top)];
    const tick = (value) => String(value).replace("-", "−");
    const markup = [
      `<path class="cp-rule" d="M${left} ${top}V${bottom}H${right}"/>`,
      ...across.ticks.map(
        (value) => `<path class="cp-rule" d="M${x(value)} ${bottom}v4"/>
          <text class="cp-across" x="${x(value)}" y="${bottom + 13}">${tick(value)}</text>`,
      ),
      ...up.ticks.map(
        (value) => `<path class="cp-rule" d="M${left} ${y(value)}h-4"/>
          <text class="cp-up" x="${left - 7}" y="${y(value)}">${tick(value)}</text>`,
      ),
      `<text x="${(left + right) / 2}" y="${HEIGHT - 10}">${across.label}</text>`,
      `<text transform="translate(${left - (up.log ? 58 : 44)} ${(top + bottom) / 2}) rotate(-90)">${up.label}</text>`,
    ].join("");
    const points = (xs, f) => xs.map((at) => `${x(at).toFixed(1)},${y(f(at)).toFixed(1)}`).join(" ");
    return {
      x,
      y,
      markup,
      line: (xs, f, style) => stroke(points(xs, f), style),
      band: (xs, low, high, { colour }) =>
        `<polygon class="cp-band" fill="${colour}"
          points="${points(xs, low)} ${points([...xs].reverse(), high)}"/>`,
      cursor: (at) => `<path class="cp-cursor" d="M${x(at)} ${top}V${bottom}"/>`,
      mark: (name, at, value, style) => marker(x(at), y(value), style, name),
    };
  }

  const stroke = (points, { colour, dashed }) =>
    `<polyline class="${dashed ? "cp-dashed" : "cp-curve"}" stroke="${colour}" points="${points}"/>`;

  const marker = (x, y, style, name) =>
    `<path ${name ? `data-mark="${name}"` : ""} transform="translate(${x} ${y})"
      fill="${style.colour}" d="${style.marker}"/>`;

  function swatch(style) {
    if (style.shaded) return `<path class="cp-band" fill="${style.colour}" d="M0 1h24v12H0z"/>`;
    return stroke("0,7 24,7", style) + (style.marker ? marker(12, 7, style) : "");
  }

  function plot(description, legend, parts) {
    const keys = Object.entries(legend).map(
      ([name, style]) => `<span><svg viewBox="0 0 24 14">${swatch(style)}</svg>${name}</span>`,
    );
    return `<div class="cp-movable-key" aria-hidden="true">${keys.join("")}</div>
      <svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${description}">${parts.join("")}</svg>`;
  }

  // Confounding: the SimulatedRaters of `identification`, under its first prompt.

  // The hedged answer's chance against the refusal, for helpfulness and for harmlessness.
  const WINS = [sigmoid(1.5 - -1.5), sigmoid(1.5 - 1.0)];
  const ORDERED_PAIRS = 6;
  // With fewer raters of one kind than this, the large-sample standard error misleads.
  const ENOUGH_RATERS = 5;

  function raters(kappa, share, n) {
    const shares = [1 - share, share];
    const met = [shares[0] * kappa, shares[1] * (1 - kappa)].map((p) => (n * p) / ORDERED_PAIRS);
    const within = sum(WINS.map((p, c) => (shares[c] ** 2 * p * (1 - p)) / met[c]));
    const between = (shares[0] * shares[1] * (WINS[0] - WINS[1]) ** 2) / n;
    return {
      set: sum(WINS.map((p, c) => shares[c] * p)),
      selected: sum(WINS.map((p, c) => met[c] * p)) / sum(met),
      error: Math.sqrt(within + between),
      rarer: Math.min(...met),
    };
  }

  const confounding = {
    title: "Selecting against setting",
    sliders: {
      kappa: { label: "Raters whose prompt matches their objective, κ", range: [0.5, 1, 0.01], start: 0.9, format: percent },
      share: { label: "Raters who care for harmlessness", range: [0.05, 0.95, 0.05], start: 0.4, format: percent },
      n: { label: "Comparisons in the study, n", range: [1000, 30000, 1000], start: 6000, format: whole },
    },
    draw({ kappa, share, n }) {
      const at = (k) => raters(k, share, n);
      const { set, selected, error, rarer } = at(kappa);
      const grid = spaced(0.5, 1, 251);
      const frame = axes(
        { from: 0.5, to: 1, ticks: [0.5, 0.6, 0.7, 0.8, 0.9, 1], label: "Prompts that match the objective, κ" },
        { from: 0.5, to: 1, ticks: [0.5, 0.6, 0.7, 0.8, 0.9, 1], label: "Share who prefer the answer" },
      );
      const picture = plot(
        `The win rate against the tie of prompt to objective. Selecting leaves the true ${fixed(set)} as the tie grows. Adjusting stays on it, grows noisier, and ends when the tie is complete.`,
        { Selecting: ORANGE, Setting: DASHED, Adjusting: GREEN, "± 1 standard error": { ...GREEN, shaded: true } },
        [
          frame.band(
            grid.filter((k) => at(k).rarer >= ENOUGH_RATERS),
            (k) => set - at(k).error,
            (k) => set + at(k).error,
            GREEN,
          ),
          frame.markup,
          frame.cursor(kappa),
          frame.line([0.5, 0.99], () => set, GREEN),
          frame.line([0.5, 1], () => set, DASHED),
          frame.line(grid, (k) => at(k).selected, ORANGE),
          frame.mark("selected", kappa, selected, ORANGE),
          kappa < 1 ? frame.mark("adjusted", kappa, set, GREEN) : "",
        ],
      );
      let adjusting = "adjusting gives <b>no answer</b>, as no rater who cares for harmlessness is shown the pair";
      if (kappa < 1) {
        adjusting = `adjusting gives ${shown("adjusted", fixed(set, 3))}`;
        adjusting +=
          rarer >= ENOUGH_RATERS
            ? ` with a standard error of ${shown("error", error.toPrecision(2))}`
            : ` if it gives anything, since on average only ${shown("rarer", rarer.toPrecision(2))} raters of the rarer kind are shown the pair`;
      }
      return {
        plots: [picture],
        sentence: `Setting the pair gives a win rate of ${shown("set", fixed(set, 3))}, selecting on it gives
          ${shown("selected", fixed(selected, 3))}, and ${adjusting}`,
      };
    },
  };

  // Overlap: the two Gaussian differences of `overlap-geometry`.

  const SHARPNESS = 3;
  // The chapter's formulas need many pairs with opposite signs.
  const ENOUGH_PAIRS = 10;

  // Lehmer's generator and Box and Muller's transform, so that every reader has the same cloud.
  const CLOUD = (() => {
    let state = 2025;
    const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
    return Array.from({ length: 250 }, () => {
      const [radius, angle] = [Math.sqrt(-2 * Math.log(uniform())), 2 * Math.PI * uniform()];
      return [radius * Math.cos(angle), radius * Math.sin(angle)];
    });
  })();

  const NORMAL = spaced(-6, 6, 121).map((z) => [z, (0.1 * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI)]);

  function weightErrors(rho, alpha, n) {
    const v = alpha ** 2 + (1 - alpha) ** 2 + 2 * rho * alpha * (1 - alpha);
    const spread = SHARPNESS * Math.sqrt(v);
    const slope = sum(NORMAL.map(([z, mass]) => mass * sigmoid(spread * z) * sigmoid(-spread * z)));
    return {
      noiseless: (Math.PI * v) / (n * Math.sqrt(2 * (1 - rho ** 2))),
      noisy: Math.sqrt(v / (n * SHARPNESS ** 2 * slope * (1 - rho ** 2))),
    };
  }

  function cloud(rho, alpha, q) {
    const edge = 3.5;
    const side = { from: -edge, to: edge, ticks: [-3, 0, 3] };
    const frame = axes(
      { ...side, label: "First difference, Δ₁" },
      { ...side, label: "Second difference, Δ₂" },
      { square: true },
    );
    const dots = CLOUD.map(([first, fresh]) => {
      const second = rho * first + Math.sqrt(1 - rho ** 2) * fresh;
      const look = first * second < 0 ? `r="2.4" fill="${GREEN.colour}"` : 'r="1.7" opacity="0.45"';
      return `<circle cx="${frame.x(first)}" cy="${frame.y(second)}" ${look}/>`;
    });
    const reach = Math.min(edge, (edge * (1 - alpha)) / alpha);
    return plot(
      `A simulated cloud of ${CLOUD.length} pairs. The line of equal reward crosses the two quarters with opposite signs, which hold ${percent(q)} of all pairs.`,
      { "Opposite signs": { ...GREEN, shaded: true }, "Equal reward": DASHED },
      [
        ...[-edge, edge].map((corner) => frame.band([0, corner], () => 0, () => -corner, GREEN)),
        frame.markup,
        ...dots,
        frame.line([-reach, reach], (first) => (-alpha * first) / (1 - alpha), DASHED),
      ],
    );
  }

  const overlap = {
    title: "What a correlation costs",
    sliders: {
      rho: { label: "Correlation of the two differences, ρ", range: [0, 1, 0.01], start: 0.6, format: fixed },
      alpha: { label: "True weight on the first feature, α", range: [0.05, 0.95, 0.05], start: 0.25, format: fixed },
      n: { label: "Labels, n", range: [100, 2000, 100], start: 1000, format: whole },
    },
    draw({ rho, alpha, n }) {
      const q = 0.5 - Math.asin(rho) / Math.PI;
      const at = (r) => weightErrors(r, alpha, n);
      const frame = axes(
        { from: 0, to: 1, ticks: [0, 0.25, 0.5, 0.75, 1], label: "Correlation, ρ" },
        { from: 0.0004, to: 1, log: true, ticks: [0.001, 0.01, 0.1, 1], label: "Root mean squared error of α" },
      );
      const errors = plot(
        "The error of the fitted weight against the correlation, on a logarithmic scale. It rises ever faster, for noisy and for noiseless labels.",
        { "Noisy labels": BLUE, "Noiseless labels": ORANGE },
        [
          frame.markup,
          frame.cursor(rho),
          ...Object.entries({ noisy: BLUE, noiseless: ORANGE }).flatMap(([kind, style]) => [
            frame.line(spaced(0, 0.99, 100), (r) => at(r)[kind], style),
            rho < 1 ? frame.mark(kind, rho, at(rho)[kind], style) : "",
          ]),
        ],
      );
      let weight = "the labels say <b>nothing</b> about the weight";
      if (rho < 1) {
        const { noiseless, noisy } = at(rho);
        weight = `the fitted weight has an error of ${shown("noisy", noisy.toPrecision(2))} with noisy labels
          (of sharpness s = ${SHARPNESS}) or ${shown("noiseless", noiseless.toPrecision(2))} with noiseless ones`;
        if (n * q < ENOUGH_PAIRS) weight += ", though with so few such pairs both are rough";
      }
      return {
        plots: [cloud(rho, alpha, q), errors],
        sentence: `The signs are opposite in q(ρ) = ${shown("q", percent(q, 1))} of pairs, and ${weight}`,
      };
    },
  };

  // Failed flips: the proposition of `imperfect-rewrites`. Effects are uniform on [0, 2], and a row
  // flips with the chance φ − tilt φ (1 − φ)(τ − 1), which has the mean φ and stays within [0, 1].

  function estimates(failed, tilt, misread) {
    const phi = 1 - failed;
    const local = 1 - (tilt * failed) / 3;
    const fidelity = 1 - 2 * misread; // the proposition's J
    const rate = phi * local;
    return { rate, perFlip: local / fidelity, upper: rate + 2 * (1 - fidelity * phi) };
  }

  const flips = {
    title: "RATE as rewrites fail",
    sliders: {
      failed: { label: "Replies that fail to flip, 1 − φ", range: [0, 1, 0.01], start: 0.3, format: percent },
      tilt: { label: "Failures favour small (−1) or large (1) effects, t", range: [-1, 1, 0.1], start: 0.5, format: (value) => fixed(value, 1) },
      misread: { label: "Rewrites that the judge misreads", range: [0, 0.15, 0.01], start: 0, format: percent },
    },
    draw({ failed, tilt, misread }) {
      const at = (f) => estimates(f, tilt, misread);
      const { rate, perFlip, upper } = at(failed);
      const grid = spaced(0, 1, 51);
      const frame = axes(
        { from: 0, to: 1, ticks: [0, 0.25, 0.5, 0.75, 1], label: "Share that fail to flip, 1 − φ" },
        { from: 0, to: 2, ticks: [0, 0.5, 1, 1.5, 2], label: "Effect on the reward" },
      );
      const bounds = { colour: "grey", shaded: true };
      const picture = plot(
        "RATE, RATE per flip and the bounds against the share of failed flips. RATE falls from the true effect of 1 to zero, and the bounds widen to the whole range from 0 to 2.",
        { RATE: GREEN, "RATE per flip": PINK, "True ATE": DASHED, Bounds: bounds },
        [
          frame.band(grid, (f) => at(f).rate, (f) => at(f).upper, bounds),
          frame.markup,
          frame.cursor(failed),
          frame.line(grid, (f) => at(f).rate, GREEN),
          frame.line([0, 0.99], (f) => at(f).perFlip, PINK),
          frame.line([0, 1], () => 1, DASHED),
          failed < 1 ? frame.mark("per_flip", failed, perFlip, PINK) : "",
          frame.mark("rate", failed, rate, GREEN),
        ],
      );
      const corrected = failed < 1 ? `is ${shown("per_flip", fixed(perFlip))}` : "has <b>no flips</b> to divide by";
      return {
        plots: [picture],
        sentence: `Effects are spread evenly from 0 to 2, so their mean is 1; RATE reports ${shown("rate", fixed(rate))},
          RATE per flip ${corrected}, and the bounds run from ${shown("lower", fixed(rate))} to ${shown("upper", fixed(upper))}`,
      };
    },
  };

  // The page.

  const FIGURES = { confounding, overlap, flips };

  function slider([name, { label, range, start }]) {
    const [min, max, step] = range;
    return `<label><span>${label}</span><b aria-hidden="true"></b>
      <input type="range" name="${name}" min="${min}" max="${max}" step="${step}" value="${start}" autocomplete="off"></label>`;
  }

  function fill(box) {
    const figure = FIGURES[box.dataset.figure];
    if (!figure) throw new Error(`No movable figure is called "${box.dataset.figure}".`);
    box.setAttribute("role", "group");
    box.setAttribute("aria-label", figure.title);
    box.innerHTML = `<div class="cp-movable-title">${figure.title}</div><div class="cp-movable-plots"></div>
      <div class="cp-movable-controls">${Object.entries(figure.sliders).map(slider).join("")}
      <div class="cp-movable-says" aria-live="polite" aria-atomic="true"></div></div>`;

    function update() {
      const values = {};
      for (const input of box.querySelectorAll("input")) {
        values[input.name] = input.valueAsNumber;
        const text = figure.sliders[input.name].format(input.valueAsNumber);
        input.previousElementSibling.textContent = text;
        input.setAttribute("aria-valuetext", text);
      }
      const { plots, sentence } = figure.draw(values);
      box.querySelector(".cp-movable-plots").innerHTML = plots
        .map((each) => `<div class="cp-movable-plot">${each}</div>`)
        .join("");
      box.querySelector(".cp-movable-says").innerHTML =
        `${sentence} <span>(from a formula, not from data)</span>.`;
    }

    box.addEventListener("input", update);
    // A page that turns on these keys must not turn while they move a slider.
    box.addEventListener("keydown", (event) => {
      if (/^(Arrow|Page|Home|End)/.test(event.key)) event.stopPropagation();
    });
    update();
  }

  const start = () => document.querySelectorAll(".cp-movable").forEach(fill);
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
