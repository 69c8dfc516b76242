"""Tables, figures and passages that the chapters of one paper share."""

import lazy_loader

_MODULES = ["attribute_results", "audit_results", "check_results", "edit_examples", "edit_results"]
_MODULES += ["preference_results"]
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, _MODULES)
