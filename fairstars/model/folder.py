"""A model on disk: a manifest, and one archive of plain arrays. Nothing is pickled."""

import hashlib
import io
import os
import zipfile
import zlib
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import astuple

from fairstars.errors import FairstarsError
from fairstars.model.consensus import NO_HEAD
from fairstars.model.encoder.weights import EncoderWeights
from fairstars.model.short import NO_SHORT_TEXTS
from fairstars.model.unread import NO_STAND_IN
from fairstars.model.weights import Weights, check_weights
from fairstars.text.batch import FORMAT

MANIFEST, ARRAYS = "manifest.json", "arrays.npz"
STAGED = ".arrays-*.npz"
_ENCODER = "encoder."
STARTER = Path(__file__).with_name("starter")

_Weight = Annotated[float, Meta(ge=0, le=1e6)]


class _Versioned(Struct):
    format: int


class Constants(Struct, frozen=True):
    """The constants of the rating formula that training fits."""

    m: _Weight
    c: _Weight
    d: _Weight
    t: Annotated[float, Meta(ge=0, le=1)]
    p: Annotated[float, Meta(ge=-4, le=4)]
    v: Annotated[float, Meta(ge=0, le=1)]
    variance: Annotated[float, Meta(ge=0, le=16)]
    half_life: _Weight


class Manifest(_Versioned):
    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]  # of the archive
    prior: Annotated[float, Meta(ge=1, le=5)]
    constants: Constants | None = None  # format 1 has none
    training: dict[str, Any] = {}  # for people: what it was trained on, and how well it did

    @property
    def id(self) -> str:
        parts = self.sha256, self.prior, *(astuple(self.constants) if self.constants else ())
        return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:12]


def save(
    folder: Path,
    weights: Weights,
    prior: float,
    constants: Constants,
    training: dict[str, Any],
    encoder: EncoderWeights | None = None,
) -> Manifest:
    """Write a model. The same weights give the same bytes, and so the same id.

    A reader, or a crash, sees the model that was there before or this one, never a mix.
    """
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in chain(
            _named_arrays(weights), _named_arrays(encoder, _ENCODER) if encoder else ()
        ):
            member = io.BytesIO()
            # A column's values are alike, so they compress better side by side.
            np.save(member, np.asfortranarray(array), allow_pickle=False)
            archive.writestr(
                zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED
            )
    checksum = hashlib.sha256(content.getvalue()).hexdigest()
    manifest = Manifest(FORMAT, checksum, prior, constants, training)
    described = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder) as descriptor:
            # Replacing the manifest is the commit. Until the last step, readers find the new
            # arrays under their checksum.
            staged = _staged(folder, manifest)
            for path, data in (staged, content.getvalue()), (folder / MANIFEST, described):
                _write(path, data)
                os.fsync(descriptor)
            staged.replace(folder / ARRAYS)
            os.fsync(descriptor)
            for left_by_a_crash in folder.glob(STAGED):
                left_by_a_crash.unlink()
    except OSError as error:
        raise FairstarsError(f"cannot write the model to {folder}: {error.strerror}") from None
    return manifest


def load(folder: Path) -> tuple[Manifest, Weights, EncoderWeights | None]:
    """Read and check a model. Raises FairstarsError."""
    if not folder.is_dir():
        raise FairstarsError(f"there is no model folder at {folder}; `fairstars train` makes one")
    try:
        manifest, content = _read(folder)
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            absent = _absent_from_format_1() if manifest.format == 1 else {}
            weights = _assemble(Weights, ChainMap(absent, archive), "")
            has_encoder = any(name.startswith(_ENCODER) for name in archive)
            encoder = _assemble(EncoderWeights, archive, _ENCODER) if has_encoder else None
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
    return manifest, weights, encoder


def _absent_from_format_1() -> dict[str, np.ndarray]:
    parts = {"consensus.": NO_HEAD, "short.": NO_SHORT_TEXTS, "helpfulness.stand_in.": NO_STAND_IN}
    return dict(named for prefix, part in parts.items() for named in _named_arrays(part, prefix))


def _read(folder: Path) -> tuple[Manifest, bytes]:
    """The manifest and its archive. If the model is replaced meanwhile, those of the new one."""
    refused = None
    while (described := (folder / MANIFEST).read_bytes()) != refused:
        _check_format(folder, msgspec.json.decode(described, type=_Versioned).format)
        manifest = msgspec.json.decode(described, type=Manifest)
        try:
            content = _staged(folder, manifest).read_bytes()
        except FileNotFoundError:
            content = (folder / ARRAYS).read_bytes()
        if hashlib.sha256(content).hexdigest() == manifest.sha256:
            return manifest, content
        refused = described
    raise ValueError(f"{ARRAYS} does not match the checksum in {MANIFEST}")


def _staged(folder: Path, manifest: Manifest) -> Path:
    return folder / STAGED.replace("*", manifest.sha256)


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    """Keep other writers out of a folder, and give its file descriptor."""
    import fcntl  # Windows has none, and can still load a model.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def _write(path: Path, data: bytes) -> None:
    partial = path.with_name(".partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _check_format(folder: Path, found: int) -> None:
    if not 1 <= found <= FORMAT:
        cure = "a newer Fairstars made it: upgrade" if found > FORMAT else "train it again"
        raise FairstarsError(
            f"the model in {folder} has format {found}, and this version reads 1 to {FORMAT}; "
            + cure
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
