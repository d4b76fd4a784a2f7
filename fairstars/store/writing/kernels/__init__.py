"""Compiled merges over a batch of rows. Row r has the items `items[bounds[r]:bounds[r + 1]]`."""

import inspect

from numba.extending import register_jitable

from fairstars import formula
from fairstars.store import scores

for _module in formula, scores:
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__:
            register_jitable(_function)
