"""How near is healthy naming to target levels? A search over the settings minimises the gap."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
