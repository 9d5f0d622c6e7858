"""Which treatment rate and transfer fit a cohort's probes, and do they predict a new patient?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
