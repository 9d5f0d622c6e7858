"""Score new people on the scale of an earlier fit, or on a published one."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
