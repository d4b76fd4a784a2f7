"""Build the starter model, with the short-text model that every other model takes from it."""
