"""A model on disk: a manifest, and one archive of plain arrays. Nothing is pickled."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import msgspec
import numpy as np
from msgspec import Meta, Struct

from fairstars.errors import FairstarsError
from fairstars.model.weights import Weights, check_weights

# Raise this when the text pass or the arrays change meaning.
FORMAT = 1
MANIFEST, ARRAYS = "manifest.json", "arrays.npz"
STARTER = Path(__file__).with_name("starter")


class _Versioned(Struct):
    format: int


class Manifest(_Versioned):
    sha256: str  # of the archive
    prior: Annotated[float, Meta(ge=1, le=5)]
    training: dict[str, Any] = {}  # for people: what it was trained on, and how well it did

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.sha256} {self.prior}".encode()).hexdigest()[:12]


def save(folder: Path, weights: Weights, prior: float, training: dict[str, Any]) -> Manifest:
    """Write a model. The same weights give the same bytes, and so the same id."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in _named_arrays(weights):
            member = io.BytesIO()
            # A column's values are alike, so they compress better side by side.
            np.save(member, np.asfortranarray(array), allow_pickle=False)
            archive.writestr(
                zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED
            )
    manifest = Manifest(FORMAT, hashlib.sha256(content.getvalue()).hexdigest(), prior, training)
    described = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in (ARRAYS, content.getvalue()), (MANIFEST, described):
            partial = folder / f".{name}.partial"
            partial.write_bytes(data)
            partial.replace(folder / name)
    except OSError as error:
        raise FairstarsError(f"cannot write the model to {folder}: {error.strerror}") from None
    return manifest


def load(folder: Path) -> tuple[Manifest, Weights]:
    """Read and check a model. Raises FairstarsError."""
    if not folder.is_dir():
        raise FairstarsError(f"there is no model folder at {folder}; `fairstars train` makes one")
    try:
        described = (folder / MANIFEST).read_bytes()
        _check_format(folder, msgspec.json.decode(described, type=_Versioned).format)
        manifest = msgspec.json.decode(described, type=Manifest)
        content = (folder / ARRAYS).read_bytes()
        if hashlib.sha256(content).hexdigest() != manifest.sha256:
            raise ValueError(f"{ARRAYS} does not match the checksum in {MANIFEST}")
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            weights = _assemble(Weights, arrays, "")
        check_weights(weights)
    except FileNotFoundError as error:
        missing = Path(error.filename).name
        raise FairstarsError(f"{folder} is not a whole model: it has no {missing}") from None
    except OSError as error:
        raise FairstarsError(f"cannot read the model in {folder}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise FairstarsError(f"the model in {folder} is damaged: {MANIFEST}: {error}") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise FairstarsError(f"the model in {folder} is damaged: {error}") from None
    return manifest, weights


def _check_format(folder: Path, found: int) -> None:
    if found != FORMAT:
        cure = "a newer Fairstars made it: upgrade" if found > FORMAT else "train it again"
        raise FairstarsError(
            f"the model in {folder} has format {found}, and this version reads {FORMAT}; {cure}"
        )


def _named_arrays(node: Any, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, child in node._asdict().items():
        if isinstance(child, np.ndarray):
            yield prefix + name, child
        else:
            yield from _named_arrays(child, f"{prefix}{name}.")


def _assemble(kind: Any, arrays: Any, prefix: str) -> Any:
    return kind(
        *(
            np.ascontiguousarray(arrays[prefix + name])
            if child is np.ndarray
            else _assemble(child, arrays, f"{prefix}{name}.")
            for name, child in get_type_hints(kind).items()
        )
    )
