"""One id for a user who is known by an e-mail address, in files, events and queries alike."""

import re
from hashlib import sha256

_ADDRESS = re.compile(r"[^\s<>@]+@[^\s<>@]+")


def canonical_user(user_id: str) -> str:
    """The id under which a user is stored and published: an address gives way to its hash."""
    if "@" in user_id and (address := _ADDRESS.search(user_id.lower())):
        return sha256(address[0].encode(errors="replace")).hexdigest()[:24]
    return user_id
