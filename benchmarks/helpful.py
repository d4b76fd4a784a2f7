"""How many votes the prediction is worth, and what criticism's share costs "most helpful"."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from benchmarks.tables import Row, Table
from fairstars.events import Review
from fairstars.model import Model
from fairstars.store.review_order import HELPFULNESS_RUNS, STARS, by_helpfulness
from fairstars.store.runs import MemoryRuns
from fairstars.store.scores import index_score, star_of
from fairstars.votes import CRITICAL_STARS, JUDGED, usefulness
from offline.metrics import MIN_VOTES, spearman
from offline.reading import read_events

_WEIGHTS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20)
_DEPTHS = (1, 2, 3, 5, 10)
_BUSY, _VOTED = 20, 10  # a business's fewest reviews for the shares, and voted ones for quality


class Votes:
    """A file's reviews. Each one's votes are dealt at random: half are `seen`, and half judge."""

    def __init__(self, file: Path, model: Model) -> None:
        reviews = [event for event in read_events([str(file)]) if isinstance(event, Review)]
        self.predicted = np.array([round(s.helpfulness * 10_000) for s in model.score(reviews)])
        self.stars = np.array([round(review.stars * 1000) for review in reviews])
        self.critical = star_of(self.stars) <= CRITICAL_STARS
        self.helpful = np.array([review.helpful_votes or 0 for review in reviews])
        self.total = np.array([review.total_votes or 0 for review in reviews])
        self.seen = self.total // 2
        draw = np.random.default_rng(0).hypergeometric
        self.seen_helpful = draw(self.helpful, self.total - self.helpful, self.seen)
        self.later = (self.helpful - self.seen_helpful) / np.maximum(self.total - self.seen, 1)
        businesses = defaultdict(list)
        for row, review in enumerate(reviews):
            businesses[review.business_id].append(row)
        self.businesses = [np.array(rows) for rows in businesses.values()]

    def listed(self, rows: np.ndarray, values: np.ndarray, shared: bool) -> np.ndarray:
        """These rows as the product lists them, or by usefulness alone."""
        if not shared:
            return rows[np.lexsort((rows, values[rows] % JUDGED))[::-1]]
        scores = index_score(self.stars[rows], values[rows]).tolist()
        keys = [row.to_bytes(4) for row in rows.tolist()]
        runs = MemoryRuns(dict(zip(keys, scores, strict=True)), HELPFULNESS_RUNS, descending=True)
        return np.array([int.from_bytes(key) for key in by_helpfulness(runs, STARS, 0, len(rows))])


def weights(votes: Votes) -> Table:
    rows = votes.seen > 0
    predicted, helpful, seen = votes.predicted[rows] / 10_000, votes.seen_helpful[rows], votes.seen
    guesses = {"Votes alone": helpful / seen[rows]}
    guesses |= {f"{n} votes": (helpful + n * predicted) / (seen[rows] + n) for n in _WEIGHTS}
    guesses["Prediction alone"] = predicted
    errors = {name: np.mean((guess - votes.later[rows]) ** 2) for name, guess in guesses.items()}
    return Table(
        "The prediction's weight",
        [{"Weight": name, "MSE": f"{error:.4f}"} for name, error in errors.items()],
        f"{rows.sum():,} reviews with 2 or more votes; half of the votes foretell the other half.",
    )


def _orders(votes: Votes) -> Iterator[tuple[str, np.ndarray, bool]]:
    for name, values in [
        ("No votes", usefulness(votes.predicted, 0, 0)),
        ("Half of the votes", usefulness(votes.predicted, votes.seen_helpful, votes.seen)),
    ]:
        yield f"{name}, by usefulness alone", values, False
        yield f"{name}, as listed", values, True


def shares(votes: Votes) -> Table:
    busy = [rows for rows in votes.businesses if len(rows) >= _BUSY]
    table: list[Row] = []
    for name, values, shared in _orders(votes):
        lists = [votes.critical[votes.listed(rows, values, shared)] for rows in busy]
        means = {f"First {n}": np.mean([each[:n].mean() for each in lists]) for n in _DEPTHS}
        table.append({"Order": name} | {depth: f"{mean:.1%}" for depth, mean in means.items()})
    share = np.mean([votes.critical[rows].mean() for rows in busy])
    note = (
        f"{len(busy)} businesses with {_BUSY} or more reviews, of which {share:.1%} are critical."
    )
    return Table("Criticism's share of the top places", table, note)


def quality(votes: Votes) -> Table:
    voted = (rows[votes.total[rows] >= MIN_VOTES] for rows in votes.businesses)
    pages = [rows for rows in voted if len(rows) >= _VOTED and np.ptp(votes.later[rows])]
    table: list[Row] = []
    for name, values, shared in _orders(votes):
        lists = [votes.later[votes.listed(rows, values, shared)] for rows in pages]
        agreement = np.mean([spearman(each, -np.arange(len(each))) for each in lists])
        means = {f"First {n}": np.mean([each[:n].mean() for each in lists]) for n in (3, 5)}
        table.append({"Order": name, "Spearman": agreement} | means)
    return Table(
        "Agreement with the other half of the votes",
        table,
        f"{len(pages)} businesses with {_VOTED} or more reviews of {MIN_VOTES} or more votes. "
        "The last columns are the share of helpful votes in the first places; at random it is "
        f"{np.mean([votes.later[rows].mean() for rows in pages]):.3f}.",
    )


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", metavar="DIR", help="A model that was not trained on FILE.")
def main(file: Path, model: str | None) -> None:
    """Judge the order of "most helpful" by the readers' votes in FILE. Prints Markdown."""
    votes = Votes(file, Model.load(model))
    if not any((votes.total[rows] >= MIN_VOTES).sum() >= _BUSY for rows in votes.businesses):
        raise click.ClickException(f"no business has {_BUSY} reviews of {MIN_VOTES} or more votes")
    for measure in (weights, shares, quality):
        click.echo(f"{measure(votes).markdown()}\n")


if __name__ == "__main__":
    main()
