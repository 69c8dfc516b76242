"""The errors that users are meant to read."""


class InputError(ValueError):
    """A file, parameter or model cannot be used. The message names the cause and the remedy."""


class ChapterError(RuntimeError):
    """A chapter failed. The message names the chapter, the cell and the cause."""
