"""Peer A, the usual build: Faust records, NLTK tagging, scikit-learn and redis-py, per event.

It ignores a review that it has seen, so it is spared edits and deletes.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import faust
import joblib
from redis import Redis

from benchmarks.peers import formula
from benchmarks.peers.features import readability
from fairstars.formula import applied, nearest
from fairstars.ratings import thousandths
from fairstars.settings import Settings
from fairstars.store.keys import Keys
from offline.tagger import COMPARATIVE_TAGS, load_tagger


class Review(faust.Record, serializer="json"):
    review_id: str
    business_id: str
    stars: float
    user_id: str | None = None
    text: str | None = None


class Scorer:
    def __init__(self, folder: Path) -> None:
        self._stars, self._forest = joblib.load(folder / "models.joblib")
        self._tagger = load_tagger()

    def _features(self, text: str) -> dict[str, float]:
        tagged = self._tagger.tag(text)
        words = [word for word, _ in tagged if word[0].isalnum()]
        sentences = max(1, sum(tag == "." for _, tag in tagged))
        comparatives = sum(tag in COMPARATIVE_TAGS for _, tag in tagged)
        return {
            "characters": len(text),
            "words": len(words),
            "sentences": sentences,
            "ari": readability(sum(map(len, words)), len(words), sentences) if words else 0,
            "comparative_index": comparatives / max(len(words), 1),
        }

    def score(self, review: Review) -> dict[str, Any]:
        features = self._features(review.text or "")
        [[helpfulness, helpful]] = self._forest.predict([[*features.values(), review.stars]])
        predicted = probabilities = None
        if features["words"]:
            [shares] = self._stars.predict_proba([review.text])
            by_star = dict(zip(self._stars.classes_, shares.tolist(), strict=True))
            probabilities = [round(by_star.get(star, 0), 4) for star in range(1, 6)]
            predicted = round(float(shares @ self._stars.classes_), 3)
        return {
            "review_id": review.review_id,
            "business_id": review.business_id,
            "user_id": review.user_id,
            "stars": review.stars,
            "predicted_stars": predicted,
            "star_probabilities": probabilities,
            "helpfulness": round(float(helpfulness), 4),
            "helpful_probability": round(float(helpful), 4),
            "features": features,
            "model": "peer-a",
        }


class Store:
    """Running sums in Redis. A changed bias goes at once to all of its user's businesses."""

    def __init__(self, settings: Settings) -> None:
        keys = Keys(settings.redis_prefix)
        self._user, self._business = partial(keys.public, "user"), partial(keys.public, "business")
        self._redis = Redis.from_url(settings.redis_url, decode_responses=True)

    def add(self, review: Review, predicted: float | None) -> float:
        """Count a review, and return its author's bias."""
        user, stars = review.user_id, thousandths(review.stars)
        if not self._redis.sadd("seen", review.review_id):
            return float(self._redis.hget(self._user(user or ""), "bias") or 0)
        pipe = self._redis.pipeline()
        bias, shifts = 0.0, {review.business_id: 0}
        if user:
            pipe.hmget(self._user(user), "sum", "count").hgetall(f"reviewed:{user}")
            sums, reviewed = pipe.execute()
            total, count = (int(value or 0) for value in sums)
            old = applied(formula.bias(total, count))
            if predicted is not None:
                total, count = total + stars - thousandths(predicted), count + 1
            new = applied(formula.bias(total, count))
            shifts = {id: (new - old) * int(n) for id, n in reviewed.items() if new != old}
            shifts[review.business_id] = shifts.get(review.business_id, 0) + new
            bias = nearest(formula.bias(total, count)) / 1000
            pipe.hset(self._user(user), mapping={"sum": total, "count": count, "bias": bias})
            pipe.hincrby(f"reviewed:{user}", review.business_id)
        pipe.hincrby(self._business(review.business_id), "count")
        pipe.hincrby(self._business(review.business_id), "star_sum", stars)
        for id, shift in shifts.items():
            pipe.hincrby(self._business(id), "bias_sum", shift)
        for id in shifts:
            pipe.hmget(self._business(id), "count", "star_sum", "bias_sum")
        for id, sums in zip(shifts, pipe.execute()[-len(shifts) :], strict=True):
            rating = formula.rating(id, *map(int, sums))
            fields = {"raw": rating.raw, "adjusted": rating.adjusted, "ranking": rating.ranking}
            pipe.hset(self._business(id), mapping=fields)
        pipe.execute()
        return bias


def main(folder: Path) -> None:
    settings = Settings.from_env()
    scorer, store = Scorer(folder), Store(settings)
    app = faust.App(
        settings.group,
        broker=f"kafka://{settings.kafka}",
        datadir=folder / "faust",
        web_enabled=False,
        topic_disable_leader=True,
        topic_allow_declare=False,
    )
    scored_topic = app.topic(settings.scored_topic, key_serializer="raw", value_serializer="json")

    @app.agent(app.topic(settings.topic, key_serializer="raw", value_type=Review))
    async def score(reviews: faust.Stream[Review]) -> None:
        async for review in reviews:
            scored = scorer.score(review)
            scored["user_bias"] = bias = store.add(review, scored["predicted_stars"])
            scored["adjusted_stars"] = round(min(max(review.stars - bias, 1), 5), 3)
            await scored_topic.send(key=review.review_id.encode(), value=scored)

    faust.Worker(app, loglevel="warning").execute_from_commandline()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
