"""What `train --encoder` is asked for, and what it reports. This needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EncoderOptions:
    minutes: float  # of fine-tuning, by the clock
    model: str | None = None  # a name on the hub or a folder; by default, by the reviews' language
    layers: int | None = None


@dataclass(frozen=True)
class Comparison:
    """The MSE on held-out users, without and with a correction."""

    reviews: int
    fast: float
    corrected: float
    kept: bool


@dataclass(frozen=True)
class EncoderReport:
    """A comparison is None if too few reviews were held out."""

    model: str
    layers: int
    minutes: float
    reviews: int  # read in fine-tuning, counting repeats
    stars: Comparison | None
    helpfulness: Comparison | None

    @property
    def kept(self) -> bool:
        return any(part and part.kept for part in (self.stars, self.helpfulness))
