"""A plugin for the unit tests' runs on other Pythons: property tests try a quarter of their cases.

The main run searches for rare inputs. These look for what another Python or NumPy does differently.
"""

from . import seeded

in_full = seeded.seeded
seeded.seeded = lambda examples: in_full(max(examples // 4, min(examples, 5)))
