"""The rule that the stored ratings were made with, and who may write under it."""

import msgspec
from msgspec import Struct

from fairstars.errors import FairstarsError, RuleMismatch
from fairstars.ratings import Rule
from fairstars.store.database import Database
from fairstars.store.layout import FORMAT


class _Format(Struct):
    format: int


class StoredRule(Struct, frozen=True):
    """Each rescore or rebuild is a new generation, whose scores replace those of earlier ones.

    While one runs, workers with a rule in `earlier` may go on writing.
    """

    format: int
    sharded: bool
    generation: int
    rule: Rule
    earlier: dict[int, Rule] = {}
    replaying: bool = False

    def text(self) -> str:
        """The script compares this letter for letter, so a k of 2 must be written as 2.0."""
        typed = msgspec.json.decode(msgspec.json.encode(self), type=StoredRule)
        return msgspec.json.encode(typed).decode()

    def generation_of(self, rule: Rule) -> int:
        """The generation that a writer with this rule writes as. Raises RuleMismatch."""
        for generation, allowed in ({self.generation: self.rule} | self.earlier).items():
            if allowed == rule:
                return generation
        raise RuleMismatch(
            f"the ratings in Redis use {describe(self.rule)}, but this process has "
            f"{describe(rule)}. Use the store's, or move the store to this process's by running "
            "`fairstars rescore --model DIR` with the same settings."
        )


def describe(rule: Rule) -> str:
    return (
        f"model {rule.model} (bias-k {rule.k:g}, bias-min-reviews {rule.min_reviews}, "
        f"ranking-m {rule.m:g})"
    )


def read_rule(database: Database) -> StoredRule | None:
    """The store's rule; None if nothing was ever written."""
    text = database.ask("GET", database.keys.rule)
    if text is None:
        return None
    if (found := msgspec.json.decode(text, type=_Format).format) > FORMAT:
        raise FairstarsError(
            f"Redis holds state of format {found}, and this release reads up to {FORMAT}: upgrade"
        )
    stored = msgspec.json.decode(text, type=StoredRule)
    if stored.sharded != database.keys.sharded:
        raise FairstarsError(
            "this state was copied between one server and a Cluster, whose layouts differ: "
            "start workers on an empty Redis, and they will replay the topic"
        )
    return stored


def claim_rule(database: Database, rule: Rule, last_seen: StoredRule | None = None) -> StoredRule:
    """The store's rule. An empty store gets `last_seen`, or else `rule`."""
    while (stored := read_rule(database)) is None:
        first = last_seen or StoredRule(FORMAT, database.keys.sharded, 1, rule)
        database.ask("SET", database.keys.rule, first.text(), "NX")
    return stored


def change_rule(database: Database, old: StoredRule, new: StoredRule) -> StoredRule:
    """Replace the rule, unless another command has done so first."""
    swap = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('SET', KEYS[1], ARGV[2])"
    if not database.ask("EVAL", swap, 1, database.keys.rule, old.text(), new.text()):
        raise FairstarsError("another rescore or rebuild has changed the store; this one stops")
    return new
