"""A model folder is loaded whole, or refused with the cause."""

import hashlib
import json
import shutil

import numpy as np
import pytest

from fairstars.errors import FairstarsError
from fairstars.model import Model
from fairstars.model.folder import ARRAYS, MANIFEST, STARTER


@pytest.fixture
def folder(trained_folder, tmp_path):
    return shutil.copytree(trained_folder, tmp_path / "copy")


def edit_manifest(folder, **changes):
    path = folder / MANIFEST
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_id_follows_the_content(folder, trained_folder, starter):
    assert Model.load(folder).id == Model.load(str(trained_folder)).id != starter.id
    edit_manifest(folder, prior=1.5)
    assert Model.load(folder).id != Model.load(trained_folder).id


def test_the_starter_is_under_10_mb():
    assert sum(path.stat().st_size for path in STARTER.iterdir()) < 10_000_000


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "no model folder"),
        (lambda folder: (folder / MANIFEST).unlink(), "has no manifest.json"),
        (lambda folder: (folder / ARRAYS).unlink(), "has no arrays.npz"),
        (lambda folder: (folder / MANIFEST).write_text("{"), "damaged: manifest.json"),
        (lambda folder: (folder / ARRAYS).write_bytes(b"PK"), "checksum"),
        (lambda folder: edit_manifest(folder, prior=9), "prior"),
        (lambda folder: edit_manifest(folder, format=99, prior="moved"), "newer Fairstars"),
    ],
)
def test_damage_is_named(folder, damage, cause):
    damage(folder)
    with pytest.raises(FairstarsError, match=cause):
        Model.load(folder)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("lexicon", lambda array: array.astype(object), "allow_pickle=False"),
        ("stars.table.rows", lambda array: array[:-1], "stars.table.rows is int8"),
        ("stars.network.first", lambda array: array * np.nan, "NaN"),
        ("held_out.keys", lambda array: array[::-1], "out of order"),
    ],
)
def test_arrays_are_checked_even_with_a_right_checksum(folder, name, change, cause):
    with np.load(folder / ARRAYS) as archive:
        arrays = dict(archive)
    np.savez(folder / ARRAYS, **arrays | {name: change(arrays[name])})
    edit_manifest(folder, sha256=hashlib.sha256((folder / ARRAYS).read_bytes()).hexdigest())
    with pytest.raises(FairstarsError, match=cause):
        Model.load(folder)
