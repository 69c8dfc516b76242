"""What the book needs of Sphinx beyond _config.yml."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.builders import Builder


def _link_out_of_single_page(
    app: Sphinx, env: Any, node: Any, text: nodes.Element
) -> nodes.Element | None:
    """A chapter rendered alone keeps the words of its links to other chapters."""
    return text if len(env.found_docs) == 1 else None


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Jupyter Book always adds Thebe, unused here, and its scripts raise an error on every page."""
    if "script_files" in context:
        context["script_files"] = [
            script
            for script in context["script_files"]
            if "thebe" not in f"{script.filename}{script.attributes.get('body')}".lower()
        ]


def _number_within_pages(app: Sphinx, builder: Builder) -> None:
    """Exercises and theorems count from 1 on each page, as in its notebook and when it is alone.

    Sphinx has saved its own numbers by now. Were they changed earlier, it would find them out of
    date at each build, and write every page again.
    """
    for kinds in app.env.toc_fignumbers.values():
        for kind, numbers in kinds.items():
            kinds[kind] = {label: (count,) for count, label in enumerate(numbers, 1)}


def _name_page_of_proof(app: Sphinx, tree: nodes.document, page: str) -> None:
    """As numbers repeat from page to page, a link to another page's theorem names that page."""
    proofs = getattr(app.env, "proof_list", {})
    for link in tree.findall(nodes.reference):
        proof = proofs.get(link.get("refuri", "").partition("#")[2])
        if proof and proof["docname"] != page and re.fullmatch(r"\w+ \d+", link.astext()):
            link.extend([nodes.Text(" of "), nodes.literal(text=proof["docname"].split("/")[-1])])


def setup(app: Sphinx) -> dict[str, bool]:
    app.require_sphinx("7.4")  # for write-started
    app.connect("write-started", _number_within_pages)
    app.connect("doctree-resolved", _name_page_of_proof)
    app.connect("missing-reference", _link_out_of_single_page)
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True}
