"""How a site's own rows become review events, in files and in the stream alike."""

from dataclasses import replace
from shlex import quote
from typing import Self

from msgspec import Struct

from fairstars.errors import FairstarsError
from fairstars.mapping.names import NAMES
from fairstars.mapping.scales import Scale
from fairstars.settings import Settings


class Mapping(Struct, frozen=True, omit_defaults=True):
    """What a user has said of their rows, with --column, --where and --scale."""

    columns: dict[str, str] = {}  # by field; an empty name leaves the field out
    where: dict[str, list[str]] = {}  # each column's values in a row that counts
    scale: str | None = None

    def __post_init__(self) -> None:
        if unknown := self.columns.keys() - NAMES.keys():
            raise FairstarsError(
                f"--column: there is no field {min(unknown)!r}; the fields are {', '.join(NAMES)}"
            )
        Scale.named(self.scale)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises FairstarsError."""
        columns = _pairs(settings.column, "--column: write FIELD=NAME, such as stars=Note")
        where: dict[str, list[str]] = {}
        for name, values in _pairs(settings.where, "--where: write COLUMN=VALUE[,VALUE]"):
            where[name] = sorted({*where.get(name, ()), *map(str.strip, values.split(","))})
        return cls(dict(columns), where, settings.scale)

    def applied_to(self, settings: Settings) -> Settings:
        """Settings that have this mapping."""
        column = ";".join(f"{field}={name}" for field, name in self.columns.items())
        where = ";".join(f"{name}={','.join(values)}" for name, values in self.where.items())
        return replace(settings, column=column or None, where=where or None, scale=self.scale)

    def __bool__(self) -> bool:
        return bool(self.columns or self.where or self.scale)

    def __str__(self) -> str:
        options = [f"--column {quote(f'{field}={name}')}" for field, name in self.columns.items()]
        for name, values in self.where.items():
            options.append("--where " + quote(f"{name}={','.join(values)}"))
        options += [f"--scale {self.scale}"] * bool(self.scale)
        return " ".join(options) or "no --column, --where or --scale"


def _pairs(text: str | None, advice: str) -> list[tuple[str, str]]:
    parts = [part.partition("=") for part in (text or "").split(";") if part.strip()]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise FairstarsError(advice)
    return [(name.strip(), value.strip()) for name, _, value in parts]
