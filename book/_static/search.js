// Ranks the pages that Sphinx finds, and gives each a snippet. PROSE is written by site/search.py.
(() => {
  "use strict";

  const SNIPPET = 260;
  const stemmer = new Stemmer();
  const known = new Map();
  const stem = (word) => known.get(word) ?? known.set(word, stemmer.stemWord(word)).get(word);
  const ignored = new Set(stopwords);
  const stems = (text) => splitQuery(text.toLowerCase()).filter((word) => !ignored.has(word)).map(stem);
  const query = stems(new URLSearchParams(location.search).get("q") ?? "");

  /** How often a text holds the whole query as a phrase, and what share of its words it holds. */
  function matches(text) {
    const words = stems(text);
    return {
      phrases: words.filter((_, at) => query.every((word, i) => words[at + i] === word)).length,
      share: query.filter((word) => words.includes(word)).length / (query.length || 1),
    };
  }

  const read = (page) => PROSE[page].map(([kind, anchor, text]) => ({ kind, anchor, text, ...matches(text) }));
  const largest = (values) => Math.max(0, ...values);

  // Sphinx's own score is the same for one mention as for fifty, and it ignores phrases.
  Scorer.score = ([page, , , description, score]) => {
    if (description) return score; // a Python name, which scores 16 if it matches exactly
    const passages = read(page);
    const names = [passages[0] ?? matches(""), matches(page.split("/").pop())];
    const mentions = passages.reduce((total, each) => total + each.phrases, 0);
    return (
      10 * names.some((name) => name.share === 1) +
      3 * passages.some((each) => each.kind === "heading" && each.phrases) +
      2 * Math.log2(1 + mentions) +
      2 * largest(passages.map((each) => each.share)) +
      2 * page.startsWith("notebooks/") // a chapter, before a slide or a list that points to it
    );
  };

  /** The first of the passages that match best and read best: full sentences with no formula. */
  function best(passages) {
    const worth = ({ kind, text, phrases, share }) =>
      kind === "heading" ? -1 : 3 * share + 2 * (phrases > 0) + (kind === "text") + 2 * (text.length > 60) + !text.includes("…");
    return passages.reduce((kept, each) => (worth(each) > worth(kept) ? each : kept));
  }

  function snippet({ text, phrases }) {
    const sentences = text.split(/(?<=[.?!]) /);
    const first = sentences.findIndex((each) => matches(each)[phrases ? "phrases" : "share"]);
    const rest = text.length > SNIPPET ? sentences.slice(Math.max(0, first)).join(" ") : text;
    const shown = rest.length > SNIPPET ? `${rest.slice(0, rest.lastIndexOf(" ", SNIPPET))} …` : rest;
    const paragraph = Object.assign(document.createElement("p"), { className: "context" });
    for (const part of shown.split(/([\p{L}\p{N}_]+)/u)) {
      const found = query.includes(stem(part.toLowerCase()));
      paragraph.append(found ? Object.assign(document.createElement("span"), { className: "highlighted", textContent: part }) : part);
    }
    return paragraph;
  }

  function describe(result) {
    const link = result.querySelector("a");
    const passages = link.hash ? [] : read(link.getAttribute("href").replace(/\.html$/, ""));
    if (!passages.length) return;
    const passage = best(passages);
    if (passage.share && passage.anchor !== passages[0].anchor) link.hash = passage.anchor;
    const meaning = passage.anchor.startsWith("term-") && passages.findLast((each) => each.anchor === passage.anchor);
    result.append(snippet(meaning || passage)); // a glossary's term alone would say nothing
  }

  new MutationObserver((changes) => {
    for (const change of changes) [...change.addedNodes].filter((node) => node.nodeName === "LI").forEach(describe);
  }).observe(document.getElementById("search-results"), { childList: true, subtree: true });
})();
