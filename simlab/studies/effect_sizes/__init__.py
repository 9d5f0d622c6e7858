"""How much did each patient's naming change with treatment, beyond untreated words?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"study": ["read", "run"]}
)
