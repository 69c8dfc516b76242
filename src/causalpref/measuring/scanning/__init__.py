"""The scan of a reward model for biases that nobody named."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["scan_stages"])
