"""Compiled work on a round of rows, from Redis's replies to the bytes of its commit."""

import inspect

from numba.extending import register_jitable

from fairstars import formula, votes
from fairstars.store import keys, scores

register_jitable(keys.bucket_of)
for _module in formula, scores, votes:
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__:
            register_jitable(_function)
