"""How well do healthy speakers name, over the 64 pre-stroke scenarios of Kiran et al.?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
