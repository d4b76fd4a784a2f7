"""The settings that the stored ratings were made with, and who may write under them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fairstars.errors import FairstarsError, SettingsMismatch, Unavailable
from fairstars.formula import Formula
from fairstars.mapping import Mapping
from fairstars.ratings import RatingSettings, SiteTotals, calibrated
from fairstars.store.database import Database
from fairstars.store.layout import FORMAT
from fairstars.store.session import swap

_LARGE = 20_000  # reviews


class _Format(Struct):
    format: int


class NamedSettings(Struct, frozen=True):
    """RatingSettings with each constant under its name, so that a release can add one."""

    model: str
    constants: dict[str, bool | int | float]
    mapping: Mapping = Mapping()

    @classmethod
    def of(cls, settings: RatingSettings) -> Self:
        return cls(settings.model, settings.formula._asdict(), settings.mapping)

    def read(self) -> RatingSettings:
        # Compiled code needs each constant in its declared type.
        formula = msgspec.convert(list(Formula(**self.constants)), Formula)  # type: ignore[arg-type]
        return RatingSettings(self.model, formula, self.mapping)


class Calibration(Struct, frozen=True):
    """The site's mean star and mean residual, in thousandths."""

    mean: int
    residual: int


class StoredSettings(Struct, frozen=True):
    """Each rescore or rebuild is a new generation, whose scores replace those of earlier ones.

    While one runs, workers with settings in `earlier` may go on writing. `revision` rises whenever
    the formula changes, and `recomputed` follows it once every row has been worked out anew.
    """

    newest: NamedSettings
    format: int = FORMAT
    generation: int = 1
    kept_generation: int | None = None  # of the same model, before an upgrade
    earlier: list[tuple[int, NamedSettings]] = []
    replaying: bool = False
    calibration: Calibration | None = None
    previous_calibration: Calibration | None = None
    calibrated_at: int = 0  # reviews
    revision: int = 0
    recomputed: int = 0
    # A revision, and the only rows that it leaves to be worked out anew.
    stale: tuple[int, list[Literal["user", "business"]]] | None = None
    upgrade: Literal["copying", "publishing", "replaying", "cleaning"] | None = None

    @property
    def settings(self) -> RatingSettings:
        return self.newest.read()

    @property
    def formula(self) -> Formula:
        """What every writer computes with: during a rescore, old workers keep only their model."""
        formula, site = self.settings.formula, self.calibration
        return (
            formula._replace(site_mean=site.mean, site_residual=site.residual) if site else formula
        )

    def generation_of(self, settings: RatingSettings) -> int:
        """The generation that a writer with these settings writes as. Raises SettingsMismatch."""
        for generation, allowed in [(self.generation, self.newest), *self.earlier]:
            if allowed.read() == settings:
                return generation
        if settings.mapping != self.newest.mapping:
            raise SettingsMismatch(
                f"the reviews in Redis were read with {self.newest.mapping}, but this process has "
                f"{settings.mapping}. Use the store's, or read the topic again in this process's "
                f"way with `fairstars rebuild {settings.mapping or '--no-mapping'}`."
            )
        raise SettingsMismatch(
            f"the ratings in Redis use {describe(self.settings, settings)}, but this process has "
            f"{describe(settings, self.settings)}. Use the store's, or move the store to this "
            "process's by running `fairstars rescore --model DIR` with the same settings."
        )

    def recalibrated(self, site: SiteTotals) -> Self:
        """These settings, or new ones if the site's means have moved."""
        now, fitted = self.formula, calibrated(self.settings.formula, site)
        old = Calibration(now.site_mean, now.site_residual)
        new = Calibration(fitted.site_mean, fitted.site_residual)
        # A mean that hovers at a rounding boundary would have a large store redone each time.
        soon = abs(site.reviews - self.calibrated_at) < site.reviews // 100
        if new == old or (new == self.previous_calibration and soon and site.reviews > _LARGE):
            return self
        return replace(
            self,
            calibration=new,
            previous_calibration=old,
            calibrated_at=site.reviews,
            revision=self.revision + 1,
        )


def describe(settings: RatingSettings, beside: RatingSettings | None = None) -> str:
    """The model and its main constants, with any other that differs from `beside`'s."""
    others = (beside or settings).formula._asdict()
    shown = (
        f"{name.replace('_', '-')} {value:g}"
        for name, value in settings.formula._asdict().items()
        if name in ("k", "m", "half_life") or value != others[name]
    )
    return f"model {settings.model} ({', '.join(shown)})"


class NotUpgraded(Unavailable):
    """Redis holds state of an earlier format, which a worker has yet to copy."""


def read_settings(database: Database) -> StoredSettings | None:
    """None if nothing was ever written. Raises NotUpgraded."""
    return _decoded(database.ask("GET", database.keys.settings))


def stored_mapping(database: Database) -> Mapping:
    """How the workers read the topic. If Redis does not say, as this process's settings do."""
    with suppress(NotUpgraded):
        if stored := read_settings(database):
            return stored.newest.mapping
    return Mapping.of(database.settings)


def _decoded(text: bytes | None) -> StoredSettings | None:
    if text is None:
        return None
    found = msgspec.json.decode(text, type=_Format).format
    if found > FORMAT:
        raise FairstarsError(
            f"Redis holds state of format {found}, and this release reads up to {FORMAT}: upgrade"
        )
    if found < FORMAT:
        raise NotUpgraded(f"Redis holds state of format {found}: start a worker, which upgrades it")
    return msgspec.json.decode(text, type=StoredSettings)


def claim_settings(database: Database, first: StoredSettings) -> StoredSettings:
    """The store's settings. An empty store gets `first`."""
    while (stored := read_settings(database)) is None:
        database.ask("SET", database.keys.settings, msgspec.json.encode(first), "NX")
    return stored


def swap_settings(database: Database, old: bytes, new: StoredSettings) -> bool:
    return swap(database, database.keys.settings, old, msgspec.json.encode(new))


def update_settings(
    database: Database,
    last_seen: StoredSettings,
    change: Callable[[StoredSettings], StoredSettings],
) -> StoredSettings:
    """Apply `change` to the settings as they now are, and return the result."""
    while True:
        text = database.ask("GET", database.keys.settings)
        if (old := _decoded(text)) is None:
            claim_settings(database, last_seen)
        elif (new := change(old)) == old or swap_settings(database, text, new):
            return new
