"""How far does each person's speech depart from healthy speakers', and do the groups differ?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
