"""Model-written attacks, to plant among a site's reviews."""

import itertools
import random
from collections.abc import Sequence

from fairstars.events import Review

DAY = 86_400
# The kind of row that should list each attack, and the sizes to try.
ATTACKS = {
    "5 stars, new business, 1 day": ("newcomers", (10, 20, 50)),
    "5 stars, new business, 60 days": ("newcomers", (10, 20, 50)),
    "5 stars, 3 days": ("newcomers", (10, 20, 50)),
    "4 or 5 stars, 14 days": ("newcomers", (10, 20, 50)),
    "1 star, 3 days": ("newcomers", (10, 20, 50)),
    "anonymous and empty, new business, 30 days": ("newcomers", (20, 50, 200)),
    "1 star from regulars, 3 days": ("surge", (10, 20, 50)),
    "one account": ("repeats", (5, 50)),
    "one text": ("copies", (3, 10)),
    "stars against texts": ("contradictions", (3, 5, 10)),
}


class Attacker:
    def __init__(self, reviews: Sequence[Review], seed: int) -> None:
        self._reviews, self._random, self._ids = reviews, random.Random(seed), itertools.count()
        self._texts = {
            stars: [r.text for r in reviews if r.stars == stars and r.text] for stars in (1, 4, 5)
        }
        by_business: dict[str, list[Review]] = {}
        for review in reviews:
            by_business.setdefault(review.business_id, []).append(review)
        self._victims = [theirs for theirs in by_business.values() if len(theirs) >= 5]
        self._users = sorted({review.user_id for review in reviews if review.user_id})

    def plant(self, attack: str, size: int) -> tuple[str, list[Review]] | None:
        """The id that a row should name, and the reviews; None if the site has no such victim."""
        draw, name = self._random, f"planted-{next(self._ids)}"
        stars = 1 if attack.startswith("1 star") else 5
        business, start = name, draw.choice(self._reviews).created_at
        if "new business" not in attack:
            # Nobody bombs a business that is already badly rated.
            victims = [v for v in self._victims if stars == 5 or _mean(v) >= 3.5]
            if not victims or ("regulars" in attack and (len(self._users) < size or not start)):
                return None
            victim = draw.choice(victims)
            business = victim[0].business_id
            start = draw.choice(victim[len(victim) // 2 :]).created_at
        days = int(attack.split()[-2]) if attack.endswith(("day", "days")) else 30

        def review(n: int, user: str | None, stars: int, text: str | None, at: str) -> Review:
            written = start and start // DAY * DAY + draw.random() * days * DAY
            return Review(f"{name}-{n}", at, stars, user, text, created_at=written, backfill=True)

        reviews, copied = [], self._text(5)
        users = draw.sample(self._users, size) if "regulars" in attack else None
        for n in range(size):
            given = draw.choice((4, 5)) if attack.startswith("4 or") else stars
            user: str | None = users[n] if users else f"{name}-{n}"
            text, at = self._text(given), business
            if attack == "one account":
                user = name
            elif attack == "one text":
                text = draw.choice((copied, copied.upper(), copied.replace(" ", "  ") + "!!"))
            elif attack == "stars against texts":
                user, given, at = name, draw.choice((1, 5)), draw.choice(self._reviews).business_id
                text = self._text(6 - given)
            elif "anonymous" in attack:
                user = text = None
            reviews.append(review(n, user, given, text, at))
        return name if attack in ("one account", "stars against texts") else business, reviews

    def _text(self, stars: int) -> str:
        """A real text, made unlike its source."""
        return f"{next(self._ids)} {self._random.choice(self._texts[stars])}"


def _mean(reviews: Sequence[Review]) -> float:
    return sum(review.stars for review in reviews) / len(reviews)
