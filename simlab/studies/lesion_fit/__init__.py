"""Which lesion gives each patient's naming errors, and which words will they fail?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
