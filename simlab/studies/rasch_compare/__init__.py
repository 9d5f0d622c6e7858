"""One ability, one per task, one per sentence structure, or kinds of patient?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
