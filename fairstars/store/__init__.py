"""Ratings and biases in Redis, which stores rows while Python computes.

The modules here need only the client's packages. `writing/` changes the rows, and needs Numba.
"""
