"""Fit one Rasch model or mixture, describe how well it fits, and save it for scoring."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
