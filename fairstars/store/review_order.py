"""The orders of a business's reviews, from the runs that an index keeps for each whole star."""

from collections.abc import Collection

from fairstars.store.runs import Runs
from fairstars.store.scores import STAR
from fairstars.votes import CRITICAL_STARS, JUDGED, critical_places

STARS = range(1, 6)
DATE_RUNS = [star * STAR for star in STARS]
HELPFULNESS_RUNS = [star * STAR + flag for star in STARS for flag in (0, JUDGED)]


def by_date(runs: Runs, stars: Collection[int], start: int, stop: int) -> list[bytes]:
    _, page = runs.page((star * STAR for star in stars), start, stop)
    return [entry.key for entry in page]


def by_helpfulness(runs: Runs, stars: Collection[int], start: int, stop: int) -> list[bytes]:
    """A review that readers have judged keeps the place that its usefulness gives it.

    The other places are open. They go by usefulness too, except that the best critical review that
    is left takes one whenever criticism would fall short of its due. That rests only on counts, so
    a page is the same whichever pages were read before it.
    """
    critical = [star * STAR for star in stars if star <= CRITICAL_STARS]
    positive = [star * STAR for star in stars if star > CRITICAL_STARS]
    unjudged = critical + positive
    before, page = runs.page([*unjudged, *(run + JUDGED for run in unjudged)], start, stop)
    totals = [sum(runs.sizes[run] for run in some) for some in (critical, unjudged)]
    earned, places = (sum(before.get(run, 0) for run in some) for some in (critical, unjudged))

    given = max(earned, critical_places(places, *totals))
    criticism_from, praise_from = given, places - given
    turns = []  # for each open place, whether it is a critical review's
    for entry in page:
        if entry.run in unjudged:
            earned, places = earned + (entry.run in critical), places + 1
            turns.append(max(earned, critical_places(places, *totals)) > given)
            given += turns[-1]

    criticism = iter(runs.page(critical, criticism_from, given)[1])
    praise = iter(runs.page(positive, praise_from, places - given)[1])
    takers = (next(criticism if turn else praise, None) for turn in turns)
    placed = (next(takers) if entry.run in unjudged else entry for entry in page)
    # A taker is missing only if it was deleted meanwhile.
    return [entry.key for entry in placed if entry]
