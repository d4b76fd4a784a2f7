"""Judge a model, and the ratings that rest on it, on the user's reviews."""
