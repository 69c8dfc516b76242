"""Places that a page keeps early on, for what a later cell computes."""

from typing import Any

from IPython.display import DisplayHandle, display

#: The outputs that each place holds, in order. Jupyter updates an output only as a whole, and
#: users' text must stay out of Markdown, so a table and its comment are two outputs.
PARTS = {"opening": ("answer", "panels"), "example": ("example", "comment")}
_WAITING = "*This is filled in once the whole notebook has run.*"


class Places:
    def __init__(self) -> None:
        self._kept: dict[str, DisplayHandle] = {}
        self._filled: set[str] = set()

    def keep(self, place: str) -> None:
        if place not in PARTS:
            raise ValueError(f"A page can keep a place for {' or '.join(PARTS)}, not {place!r}.")
        for part, words in zip(PARTS[place], (_WAITING, ""), strict=True):
            self._kept[part] = display({"text/markdown": words}, raw=True, display_id=True)
            self._filled.discard(part)

    def fill(self, part: str, media_type: str, content: str) -> None:
        """In the place that was kept for it, or else here. The mark lets the book find it."""
        options: dict[str, Any] = {"raw": True, "metadata": {"part": part}}
        self._filled.add(part)
        show = self._kept[part].update if part in self._kept else display
        show({media_type: content}, **options)

    def close(self) -> None:
        """Clear those that nothing filled, as when a page stops early."""
        for part in self._kept.keys() - self._filled:
            self._kept[part].update({"text/markdown": ""}, raw=True)


def parts_in(cell: Any) -> dict[str, str]:
    """What an executed cell shows of each part."""
    return {
        output.metadata["part"]: "".join(output.data.values())
        for output in cell.get("outputs", [])
        if "part" in output.get("metadata", {})
    }
