"""python -m offline.training.starter FILE..."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from fairstars.formula import HEADLESS
from fairstars.model import Model, folder
from fairstars.model.consensus import NO_HEAD
from offline.reading import read_reviews
from offline.training.starter.short import fit_short_texts
from offline.training.train import train_model

reviews = list(read_reviews(sys.argv[1:]))
with threadpool_limits(1):
    short = fit_short_texts(reviews)
with TemporaryDirectory() as trained:
    train_model(reviews, Path(trained), short=short)
    model = Model.load(trained)

# What words say of these hotels and products does not hold for another site's businesses.
constants = folder.Constants(*(getattr(HEADLESS, n) for n in folder.Constants.__struct_fields__))
training = model.manifest.training | {"consensus": False, "rating": None}
weights = model.weights._replace(consensus=NO_HEAD)
manifest = folder.save(folder.STARTER, weights, model.prior, constants, training)
print(f"Wrote model {manifest.id} to {folder.STARTER}")
