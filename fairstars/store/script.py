"""Call the Lua script: once on one server, and step by step, shard by shard, on a Cluster."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from redis.exceptions import NoScriptError

from fairstars.errors import FairstarsError
from fairstars.ratings import Rule, thousandths
from fairstars.store.connection import redis_errors
from fairstars.store.database import Database, pages
from fairstars.store.rules import StoredRule, claim_rule, read_rule

_PARTS = ("call", "shelf", "summary", "business", "user", "review", "sweep", "repair", "run")
_SOURCE = "\n".join((files(__package__) / "lua" / f"{part}.lua").read_text() for part in _PARTS)
_SHA = hashlib.sha1(_SOURCE.encode(), usedforsecurity=False).hexdigest()

# Few enough that a call holds Redis for a few milliseconds.
MESSAGES_PER_CALL = 125

# The steps, in the order in which a Cluster must take them, each with the key that its first
# field names. A step's messages may lead to later ones.
_STEPS = {
    "put_review": "review",
    "check_review": "review",
    "drop_entry": "user",
    "put_entry": "user",
    "recount_user": "user",
    "offer_user": "user",
    "drop_edge": "business",
    "put_edge": "business",
    "recount_business": "business",
    "offer_business": "business",
    "forget_places": "review",
    "swept": "user",
}

Message = Sequence[Any]
Mail = dict[str, list[Message]]


class Call(NamedTuple):
    """One step over a flat list of messages in one shard, accounting for `spans` of offsets."""

    shard: str
    step: str
    fields: Sequence[Any]
    spans: Sequence[tuple[str, int, int]] = ()


class Reply(Struct, array_like=True):
    outcome: str
    biases: list[int] = []
    outbox: list[list[Any]] = []
    reached: list[int] = []
    edits: int = 0
    work: int = 0


class LostWrites(Exception):
    """Redis no longer holds writes that it had confirmed."""


_encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.Decoder(Reply).decode


class Script:
    """Runs steps under a rule. Raises RuleMismatch as soon as the store no longer allows it."""

    def __init__(self, database: Database, rule: Rule) -> None:
        self.database = database
        self.keys = database.keys
        self.rule = rule
        self.marked: set[str] = set()  # Cluster shards in which this process made users dirty
        self._adopt(claim_rule(database, rule))

    def refresh_rule(self) -> None:
        self._adopt(claim_rule(self.database, self.rule, self.stored))

    def _adopt(self, stored: StoredRule) -> None:
        """During a rescore, old workers keep their model but take the new formulas."""
        newest = stored.rule
        self._terms = (
            *(not self.keys.sharded, stored.text(), stored.generation_of(self.rule)),
            *(newest.k, newest.min_reviews, newest.m, thousandths(newest.prior)),
        )
        self.stored: StoredRule = stored

    def check_rule(self) -> None:
        """On one server every call checks the rule. A Cluster keeps it in another shard."""
        if self.keys.sharded and read_rule(self.database) != self.stored:
            self.refresh_rule()

    def run(self, calls: Sequence[Call]) -> list[Reply]:
        """Make the calls in order, in one round trip. Raises LostWrites."""
        attempts = itertools.count()
        while True:
            replies = [_decode(reply) for reply in self._send(calls)]
            outcomes = {reply.outcome for reply in replies}
            if "rule" in outcomes:
                self.refresh_rule()
                if next(attempts) > 100:
                    raise FairstarsError(f"{self.keys.rule} was changed by hand")
            elif "lost" in outcomes:
                raise LostWrites
            else:
                return replies

    def _send(self, calls: Sequence[Call]) -> list[bytes]:
        keys, terms = self.keys, self._terms
        commands = []
        for shard, step, fields, spans in calls:
            key, context = keys.summary(shard), _encode((keys.prefix, shard, *terms))
            arguments = context, _encode(fields), step, _encode(spans)
            commands.append((key, ("EVALSHA", _SHA, 1, key, *arguments)))
        with redis_errors(self.database.settings):
            try:
                return self.database.evaluate(commands)
            except NoScriptError:
                self.database.redis.script_load(_SOURCE)
                return self.database.evaluate(commands)

    def deliver(self, mail: Mail, replies: Iterable[Reply] = ()) -> Mail:
        """Take messages, and those in `replies`, through every step that they lead to.

        Returns the messages that are meant for the caller, by name.
        """
        waiting: Mail = defaultdict(list, mail)

        def collect(replies: Iterable[Reply]) -> None:
            for reply in replies:
                for name, *message in reply.outbox:
                    waiting[name].append(message)

        collect(replies)
        for step in _STEPS:
            if messages := waiting.pop(step, None):
                collect(self.run(self.calls(step, messages)))
        self.marked.update(shard for [shard] in waiting.pop("dirty", ()))
        return waiting

    def calls(self, step: str, messages: list[Message]) -> list[Call]:
        """One step's messages, grouped by shard."""
        key_of = getattr(self.keys, _STEPS[step])
        by_shard = defaultdict(list)
        for message in messages:
            by_shard[self.keys.shard_of(key_of(message[0]))].append(message)
        return [
            Call(shard, step, [field for message in page for field in message])
            for shard, theirs in by_shard.items()
            for page in pages(theirs, MESSAGES_PER_CALL)
        ]
