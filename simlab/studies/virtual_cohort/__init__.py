"""Would my test tell these kinds of damage apart, and how many people do I need?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
