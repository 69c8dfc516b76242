"""What the book needs of Sphinx beyond _config.yml."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx


def _link_out_of_single_page(
    app: Sphinx, env: Any, node: Any, text: nodes.Element
) -> nodes.Element | None:
    """A chapter rendered alone keeps the words of its links to other chapters."""
    return text if len(env.found_docs) == 1 else None


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("missing-reference", _link_out_of_single_page)
    return {"parallel_read_safe": True}
