"""Fit the star and helpfulness models. `train.train_model` is the way in."""
