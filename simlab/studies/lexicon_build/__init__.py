"""What do my own words sound like and mean, as a lexicon that a speaker can learn?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"study": ["run"]})
