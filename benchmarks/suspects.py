"""How many rows a site's own reviews give, what share of planted attacks is listed, and the cost.

python -m benchmarks.suspects reviews.jsonl [--seed 1] [--trials 20]
python -m benchmarks.suspects reviews.jsonl --grow 1000000
"""

import itertools
import tempfile
import time
import tracemalloc
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import click
from msgspec.structs import replace

from benchmarks.attacks import ATTACKS, Attacker
from benchmarks.corpus import Corpus
from benchmarks.tables import Row, Table
from fairstars import Deletion, Model, Review, Settings
from fairstars.ratings import RatingSettings
from fairstars.store.database import Database, pages
from fairstars.store.writing.changes import Changes
from fairstars.store.writing.sweep import settle
from fairstars.store.writing.writer import Writer
from fairstars.suspects.findings import Sign, Suspect
from fairstars.suspects.scan import find_suspects
from fairstars.versions import version
from fairstars_app.local import RedisServer, free_port

_FIRST_PAGE = 20


class Site:
    """Reviews, scored and written straight to Redis."""

    def __init__(self, settings: Settings, model: Model) -> None:
        self.database, self._model, self._offsets = Database(settings), model, itertools.count()
        self._writer = Writer(self.database, RatingSettings.of(settings, model))

    def write(self, events: Iterable[Review | Deletion]) -> None:
        for page in pages(events, 10_000):
            scores = self._model.score([event for event in page if isinstance(event, Review)])
            versions = [version(Deletion(""), 1, 0, next(self._offsets)) for _ in page]
            self._writer.write(Changes.of(page, versions, scores))
        settle(self._writer)

    def suspects(self, limit: int = 1_000_000) -> list[Suspect]:
        return find_suspects(self.database, self._writer.stored.formula, limit)


def clean_rows(name: str, count: int, suspects: list[Suspect]) -> Row:
    kinds = Counter(suspect.kind for suspect in suspects)
    return {"File": name, "Reviews": f"{count:,}"} | {k: str(kinds[k]) for k in get_args(Sign)}


def planted_rows(site: Site, reviews: list[Review], seed: int, trials: int) -> list[Row]:
    """Attacks of different kinds share a scan, up to a twentieth of the site."""
    attacker, clean = Attacker(reviews, seed), site.suspects()
    known = {(suspect.kind, suspect.subject) for suspect in clean}
    cases = [(name, size) for name, (_, sizes) in ATTACKS.items() for size in sizes] * trials
    results: dict[tuple[str, int], list[tuple[bool, bool]]] = defaultdict(list)
    while cases:
        planted: dict[str, tuple[str, int]] = {}
        added: list[Review] = []
        while cases and len(added) < len(reviews) / 20:
            name, size = case = cases.pop()
            made = attacker.plant(name, size)
            if made and made[0] not in planted and (ATTACKS[name][0], made[0]) not in known:
                planted[made[0]] = case
                added += made[1]
        site.write(added)
        # Its place is counted among the site's own rows, as if it were the only attack.
        places, ahead = {}, Counter[str]()
        for suspect in site.suspects():
            places.setdefault((suspect.kind, suspect.subject), ahead[suspect.kind])
            ahead[suspect.kind] += suspect.subject not in planted
        for subject, case in planted.items():
            place = places.get((ATTACKS[case[0]][0], subject))
            first = place is not None and place < _FIRST_PAGE // len(get_args(Sign))
            results[case].append((place is not None, first))
        site.write(Deletion(review.review_id) for review in added)
    return [
        {"Attack": name, "Reviews": str(size), "Planted": str(len(found))}
        | {"Listed": str(sum(f[0] for f in found)), "First page": str(sum(f[1] for f in found))}
        for (name, size), found in reversed(results.items())
    ]


def cost_row(site: Site, count: int) -> Row:
    site.database.ask("CONFIG", "SET", "slowlog-log-slower-than", 1)
    site.database.ask("CONFIG", "SET", "slowlog-max-len", 1_000_000)
    site.database.ask("SLOWLOG", "RESET")
    began, cpu = time.perf_counter(), time.process_time()
    site.suspects(_FIRST_PAGE)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    held = sorted(entry["duration"] / 1000 for entry in site.database.redis.slowlog_get(-1))
    tracemalloc.start()
    site.suspects(_FIRST_PAGE)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    row: Row = {"Reviews": count, "Seconds": seconds, "CPU seconds": cpu, "Peak MB": peak}
    return row | {"Redis ms, all": sum(held), "Redis ms, longest command": held[-1]}


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seed", default=1)
@click.option("--trials", default=20, help="Attacks of each kind and size.")
@click.option("--grow", default=0, help="Only time a scan, of the file grown to this many reviews.")
def main(files: tuple[Path, ...], seed: int, trials: int, grow: int) -> None:
    model = Model.load()
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(Path(folder), free_port(), {"appendonly": "no"})
        redis.start()
        try:
            for number, file in enumerate(files):
                site = Site(Settings(redis_url=redis.url, redis_prefix=f"site{number}"), model)
                corpus = Corpus(file)
                if grow:
                    grown = enumerate(corpus.grown(grow))
                    site.write(replace(r, text=r.text and f"{n} {r.text}") for n, r in grown)
                    click.echo(Table(file.name, [cost_row(site, grow)]).markdown())
                    continue
                reviews = [replace(review, backfill=True) for review in corpus.reviews]
                site.write(reviews)
                clean = clean_rows(file.name, len(reviews), site.suspects())
                click.echo(Table("Rows with no attack", [clean]).markdown())
                for suspect in site.suspects(_FIRST_PAGE):
                    click.echo(f"{suspect.kind}: {suspect.summary}", err=True)
                if trials:
                    click.echo(
                        Table("Attacks", planted_rows(site, reviews, seed, trials)).markdown()
                    )
        finally:
            redis.kill()


if __name__ == "__main__":
    main()
