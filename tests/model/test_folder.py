"""A model folder is loaded whole, or refused with the cause."""

import hashlib
import json
import os
import shutil
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import pytest

from fairstars.errors import FairstarsError
from fairstars.events import Review
from fairstars.model import Model
from fairstars.model.folder import ARRAYS, MANIFEST, STARTER, load, save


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


def test_a_format_1_folder_scores_as_its_release_did():
    """The folder is the first starter less the rows that these texts do not use."""
    released = Path(__file__).with_name("format_1")
    model = Model.load(released)
    for text, expected in json.loads((released / "scores.json").read_text("utf-8")).items():
        [scored] = model.score([Review("r", "b", 4.0, text=text)])
        assert msgspec.json.decode(msgspec.json.encode(scored)) == expected | {"consensus": 0}


class Crash(BaseException):
    pass


def save_another(folder, prior):
    manifest, weights, _ = load(folder)
    changed = weights._replace(typical_inputs=weights.typical_inputs + 1)
    return save(folder, changed, prior, manifest.constants, {})


def test_a_crash_at_any_step_of_a_replacement_leaves_one_whole_model(folder, monkeypatch):
    sync, found = os.fsync, []
    for last in count():
        steps, before = count(), load(folder)[0].prior

        def crashing(descriptor, steps=steps, last=last):
            if next(steps) == last:
                raise Crash
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", crashing)
        try:
            save_another(folder, 1 + last / 10)
            break
        except Crash:
            found.append({before: "old", 1 + last / 10: "new"}[load(folder)[0].prior])
    assert found == ["old", "old", "old", "new", "new"]
    assert sorted(path.name for path in folder.iterdir()) == [ARRAYS, MANIFEST]


def test_a_reader_that_a_replacement_overtakes_gets_the_new_model(folder, monkeypatch):
    read, saved = Path.read_bytes, []

    def overtaken(path):
        content = read(path)
        monkeypatch.undo()
        saved.append(save_another(folder, 1.5))
        return content

    monkeypatch.setattr(Path, "read_bytes", overtaken)
    assert [load(folder)[0]] == saved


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
        (lambda folder: edit_manifest(folder, constants={"m": -1}), "constants.m"),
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
        ("short.lexicon", lambda array: array[:64], "short.lexicon is int8"),
        ("short.stars.table.rows", lambda array: array[:-1], "short.stars.table.rows is int8"),
        ("helpfulness.stand_in.line", lambda array: array[:, 1:], "stand_in.line is float32"),
        ("consensus.weights", lambda array: np.ones(64, np.int8), "consensus.weights is int8"),
        ("consensus.held_out", lambda array: np.ones(1, np.int8), "consensus.held_out is int8"),
    ],
)
def test_arrays_are_checked_even_with_a_right_checksum(folder, name, change, cause):
    with np.load(folder / ARRAYS) as archive:
        arrays = dict(archive)
    np.savez(folder / ARRAYS, **arrays | {name: change(arrays[name])})
    edit_manifest(folder, sha256=hashlib.sha256((folder / ARRAYS).read_bytes()).hexdigest())
    with pytest.raises(FairstarsError, match=cause):
        Model.load(folder)
