"""The one write path: read a batch's rows, compute, and commit each bucket if it held still.

A change passes through three steps, `reviews`, `users` and `businesses`, and then to the `public`
hashes. Each step is safe to repeat, and a late writer loses to a newer one.
"""
