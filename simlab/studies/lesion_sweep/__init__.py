"""How do naming, comprehension and translation fail as damage grows?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
