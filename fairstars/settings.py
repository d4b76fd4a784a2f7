"""Every setting, with its default and its environment variable (FAIRSTARS_ plus the name)."""

import os
from dataclasses import asdict, dataclass, field, fields
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta

from fairstars.errors import FairstarsError

_Weight = Annotated[float, Meta(ge=0, le=1e6)]
_Count = Annotated[int, Meta(ge=1, le=1_000_000)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Name = Annotated[str, Meta(pattern=r"^[\w.-]+$")]

# Each setting that overrides a constant, and that constant's name in `Formula`.
CONSTANTS = {
    "bias_k": "k",
    "bias_min_reviews": "min_reviews",
    "bias_min_businesses": "min_businesses",
    "bias_max": "max_bias",
    "bounded_votes": "bounded_votes",
    "one_vote": "one_vote",
    "half_life": "half_life",
    "fade": "fade",
    "surges": "surges",
    "ranking_m": "m",
    "ranking_c": "c",
    "ranking_d": "d",
    "ranking_t": "t",
    "ranking_p": "p",
    "ranking_v": "v",
    "calibrate": "calibrate",
}


def _setting(default: Any, meaning: str, *, secret: bool = False) -> Any:
    return field(default=default, repr=not secret, metadata={"help": meaning})


# ruff: noqa: RUF009
@dataclass(frozen=True, kw_only=True)
class Settings:
    """Where the servers are, what things are called, and how ratings are worked out."""

    kafka: str = _setting("127.0.0.1:9092", "Kafka brokers, as host:port[,host:port].")
    kafka_security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = _setting(
        "PLAINTEXT", "PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL."
    )
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = _setting(
        "PLAIN", "SASL mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."
    )
    kafka_username: str | None = _setting(None, "SASL user.")
    kafka_password: str | None = _setting(None, "SASL password.", secret=True)
    kafka_ca_file: str | None = _setting(None, "PEM file of trusted authorities, for TLS.")
    kafka_cert_file: str | None = _setting(None, "PEM client certificate, for mutual TLS.")
    kafka_key_file: str | None = _setting(None, "PEM client key, for mutual TLS.")
    registry_url: str | None = _setting(None, "Schema Registry URL.", secret=True)

    topic: _Name = _setting("reviews", "Topic that reviews arrive on.")
    scored_topic: _Name = _setting("reviews.scored", "Topic for scored reviews.")
    dead_topic: _Name = _setting("reviews.dead", "Topic for refused events.")
    ratings_topic: _Name | None = _setting(
        None, "Topic for rating changes. Without it, the reviews topic's name plus .ratings."
    )
    group: _Name = _setting("fairstars", "The workers' consumer group.")
    session_seconds: Annotated[float, Meta(ge=1, le=300)] = _setting(
        10.0, "How long a worker may be silent before the others take its partitions."
    )
    partitions: _Count = _setting(6, "Partitions of each topic that Fairstars creates.")

    redis_url: str = _setting("redis://127.0.0.1:6379/0", "Redis or Valkey URL.", secret=True)
    redis_prefix: _Name = _setting("fairstars", "First part of every Redis key.")

    column: str | None = _setting(None, "The site's column for each field: FIELD=NAME;FIELD=NAME.")
    where: str | None = _setting(None, "The rows that count: COLUMN=VALUE,VALUE;COLUMN=VALUE.")
    scale: str | None = _setting(None, "The site's marks: 1-10, 0-100, 0.5-5, thumbs and so on.")

    model: str | None = _setting(None, "Model folder. Without it, the starter model.")
    formula: Literal["fairstars", "paper"] = _setting(
        "fairstars", "fairstars, with the model's constants, or paper. The next settings adjust it."
    )
    bias_k: _Weight | None = _setting(None, "Shrinks the bias of users with few reviews.")
    bias_min_reviews: _Count | None = _setting(None, "Fewest readable reviews for a bias.")
    bias_min_businesses: _Count | None = _setting(None, "Fewest businesses reviewed for a bias.")
    bias_max: Annotated[float, Meta(ge=0, le=4)] | None = _setting(
        None, "Largest bias, in stars. 0 turns bias off."
    )
    bounded_votes: bool | None = _setting(None, "Hold each vote within 1 to 5: true or false.")
    one_vote: bool | None = _setting(None, "Count only a user's newest review of a business.")
    half_life: _Weight | None = _setting(None, "Months in which a vote's weight halves. 0: never.")
    fade: _Share | None = _setting(None, "Least share of a vote's weight that a later vote leaves.")
    surges: bool | None = _setting(None, "Hold down months with a surge of votes: true or false.")
    ranking_m: _Weight | None = _setting(None, "Weight of the prior in a ranking, in votes.")
    ranking_c: _Weight | None = _setting(None, "Weight of consensus in a business's prior.")
    ranking_d: _Weight | None = _setting(None, "Weight of consensus beside each vote.")
    ranking_t: _Share | None = _setting(None, "Share of a ranking that follows text, not stars.")
    ranking_p: Annotated[float, Meta(ge=-4, le=4)] | None = _setting(
        None, "Stars by which the prior lies above the site's mean."
    )
    ranking_v: _Share | None = _setting(None, "How far a ranking discounts outlying stars.")
    calibrate: bool | None = _setting(None, "Use the site's own mean star and mean residual.")

    metrics_host: str = _setting("127.0.0.1", "Address for a worker's /metrics and /health.")
    metrics_port: Annotated[int, Meta(ge=0, le=65535)] = _setting(
        0, "Port for a worker's /metrics and /health. 0 takes a free one, and logs it."
    )

    @property
    def feed_topic(self) -> str:
        """The topic for rating changes."""
        return self.ratings_topic or f"{self.topic}.ratings"

    @classmethod
    def from_env(cls, **overrides: object) -> Self:
        """Read the environment. An override that is not None wins. Raises FairstarsError."""
        names = [setting.name for setting in fields(cls)]
        if unknown := overrides.keys() - names:
            raise FairstarsError(f"unknown setting: {', '.join(sorted(unknown))}")
        values: dict[str, object] = {
            name: value for name in names if (value := os.environ.get(variable(name)))
        }
        values |= {name: value for name, value in overrides.items() if value is not None}
        try:
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            problem, _, name = str(error).partition(" - at `$.")
            raise FairstarsError(f"{variable(name.rstrip('`'))}: {problem}") from None

    def to_env(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        return {variable(k): str(v) for k, v in asdict(self).items() if v is not None}


def variable(setting: str) -> str:
    """The environment variable for a setting."""
    return f"FAIRSTARS_{setting.upper()}"
