"""The experiments of the two papers that Fairstars builds on, run on the user's own reviews."""
