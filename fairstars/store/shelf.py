"""Read users' and businesses' totals and items, as lua/shelf.lua keeps them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

from fairstars.store.database import Database

Items = dict[bytes, bytes]


class Shelf:
    """An owner's head is the totals, followed by the items unless those have their own hash."""

    def __init__(
        self, database: Database, kind: str, public: Callable[[str], str], totals_size: int
    ) -> None:
        self._database = database
        self._kind = kind
        self._public = public
        self._totals_size = totals_size

    @classmethod
    def of_users(cls, database: Database) -> Self:
        return cls(database, "u", database.keys.user, 25)

    @classmethod
    def of_businesses(cls, database: Database) -> Self:
        return cls(database, "e", database.keys.business, 40)

    def key(self, owner: str) -> str:
        """The hash that holds an owner's head."""
        keys = self._database.keys
        return keys.shared(self._kind, keys.shard_of(self._public(owner)))

    def owners(self) -> Iterator[str]:
        return (owner.decode() for owner, _ in self._database.fields(self._kind))

    def heads(self, owners: Iterable[str]) -> list[bytes | None]:
        return self._database.look_up(self._kind, owners, self._public)

    def _is_apart(self, head: bytes | None) -> bool:
        return head is not None and len(head) == self._totals_size

    def _inline(self, head: bytes | None) -> Items:
        items, at = {}, self._totals_size
        while head and at < len(head):
            end = at + int.from_bytes(head[at : at + 2])
            value = at + 4 + int.from_bytes(head[at + 2 : at + 4])
            items[head[at + 4 : value]], at = head[value:end], max(end, at + 1)
        return items

    def items(self, owners: Sequence[str], heads: Sequence[bytes | None]) -> list[Items]:
        """Each owner's items, by review id."""
        keys = [self.key(owner) + owner for owner in owners]
        apart: dict[str, Items] = defaultdict(dict)
        wanted = (key for key, head in zip(keys, heads, strict=True) if self._is_apart(head))
        for key, fields in self._database.scan(wanted):
            apart[key] |= fields
        return [apart.get(key) or self._inline(head) for key, head in zip(keys, heads, strict=True)]

    def items_of(self, owner: str) -> Items:
        return self.items([owner], self.heads([owner]))[0]

    def pick(self, places: Sequence[tuple[str, str]]) -> list[bytes | None]:
        """The item for each (owner, review id)."""
        heads = self.heads(owner for owner, _ in places)
        found = iter(
            self._database.send(
                ("HGET", self.key(owner) + owner, id)
                for (owner, id), head in zip(places, heads, strict=True)
                if self._is_apart(head)
            )
        )
        return [
            next(found) if self._is_apart(head) else self._inline(head).get(id.encode())
            for (_, id), head in zip(places, heads, strict=True)
        ]
