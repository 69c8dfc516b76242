"""Tables, figures and passages that the chapters of one paper share."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["check_results", "edit_results", "objective_results"]
)
