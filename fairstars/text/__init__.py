"""The one compiled pass over a review's text, shared by training and serving.

`scan.scan_text` runs its steps: clean, split into tokens, then measure and hash n-grams.
"""
