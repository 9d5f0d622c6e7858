"""Does perplexity rise as a narrative loses ever commoner words, as in semantic dementia?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
