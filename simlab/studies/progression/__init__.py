"""How do naming, matching and connected speech decline in a progressive aphasia?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
