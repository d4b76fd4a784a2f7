"""python -m offline.training.starter FILE..."""

import sys

from threadpoolctl import threadpool_limits

from fairstars.model.folder import STARTER
from offline.reading import read_reviews
from offline.training.starter.short import fit_short_texts
from offline.training.train import train_model

reviews = list(read_reviews(sys.argv[1:]))
with threadpool_limits(1):
    short = fit_short_texts(reviews)
manifest, _ = train_model(reviews, STARTER, short=short)
print(f"Wrote model {manifest.id} to {STARTER}")
