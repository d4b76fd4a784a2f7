"""The formula of docs/ratings.md, written again plainly: in stars, with floats and dates."""

from collections import defaultdict
from datetime import UTC, datetime
from math import floor, sqrt
from statistics import fmean

from fairstars.formula import NO_RESIDUAL, UNDATED


def reference(reviews, formula, accepted=frozenset()):
    """Return {business: (count, raw, adjusted, ranking)} and {user: (count, bias)}, unrounded.

    `accepted` holds the (business, year, month) of each surge that a moderator has accepted.
    """
    users = {user: _bias(own, formula) for user, own in _by(reviews, "user_id").items() if user}
    ratings = {}
    for business, own in _by(reviews, "business_id").items():
        months = defaultdict(list)
        for user, theirs in _by(own, "user_id").items():
            theirs.sort(key=lambda r: (r.written, r.stars, r.residual, r.consensus))
            # Businesses see a bias to 0.01 star. The 1e-9 keeps an exact half from going down.
            bias = floor(users[user][1] * 100 + 0.5 + 1e-9) / 100 if user else 0
            for review in theirs[-1:] if user and formula.one_vote else theirs:
                vote = review.stars / 1000 - bias
                vote = _within(vote, 1, 5) if formula.bounded_votes else vote
                months[_month(review.written)].append((vote, review))
        real = {year * 12 + month for name, year, month in accepted if name == business}
        raw = fmean(review.stars for review in own) / 1000
        ratings[business] = len(own), raw, *_rate(dict(sorted(months.items())), real, formula)
    return ratings, users


def _bias(reviews, formula):
    known = [_residual(r, formula) for r in reviews if r.residual != NO_RESIDUAL]
    businesses = {review.business_id for review in reviews}
    if len(known) < formula.min_reviews or len(businesses) < formula.min_businesses:
        return len(known), 0
    bias = sum(known) / (len(known) + formula.k)
    return len(known), _within(bias, -formula.max_bias, formula.max_bias)


def _rate(months, accepted, formula):
    votes = {month: [vote for vote, _ in own] for month, own in months.items()}
    counts = {month: len(own) for month, own in votes.items()}
    if formula.surges:
        counts |= _held(votes, accepted)
    dated = [month for month in months if month]
    total, consensus, residual, stars, weights = 0, 0, 0, [], []
    for month, own in months.items():
        each = counts[month] / len(own)
        if formula.half_life and dated:
            age = dated[-1] - (month or dated[0] - 12)
            later = sum(count for other, count in counts.items() if other > month)
            each *= max(0.5 ** (age / formula.half_life), formula.fade**later)
        for vote, review in own:
            stars.append(review.stars / 1000)
            weights.append(each)
            total += each * vote
            consensus += each * review.consensus / 1000
            residual += each * _residual(review, formula)
    m, weight, mean = formula.m, sum(weights), fmean(stars, weights)
    total = _within(total, weight, 5 * weight)
    scatter = weight * fmean([(one - mean) ** 2 for one in stars], weights)
    dissent = formula.v * (scatter - formula.variance * max(weight - 1, 0))
    words = formula.d * consensus + m * formula.c * consensus / (weight + 2) - formula.t * residual
    shrunk = (total + dissent + m * (formula.site_mean / 1000 + formula.p)) / (weight + m)
    ranking = shrunk + _within(words / (weight + m), -0.5, 0.5)
    return total / weight, _within(ranking, 1, 5)


def _held(votes, accepted):
    """How many votes each held month counts as."""
    (first, own), *rest = votes.items()
    level, earlier = fmean(own), min(len(own), 50)
    usual = len(own) if first else max(len(own) / 24, 1)
    held, paired = {}, set()

    def gap(some):
        return round(fmean(some) - level, 9)

    def surges(some, usual_months):
        enough = earlier >= 3 and len(some) >= max(5, usual_months * usual)
        return enough and abs(gap(some)) > max(1, 3 * sqrt(1 / len(some) + 1 / earlier))

    for seen, (month, own) in enumerate(rest, 2):
        after = votes.get(month + 1)
        if after and not {month, month + 1} & accepted and surges(own + after, 5):
            gaps = gap(own), gap(after)
            paired |= {month, month + 1} if min(gaps) > 1 or max(gaps) < -1 else set()
        if (month in paired or surges(own, 4)) and len(own) > usual and month not in accepted:
            held[month] = usual / 2 if month in paired else usual
        count = held.get(month, len(own))
        level = (level * earlier + fmean(own) * count) / (earlier + count)
        earlier = min(earlier + count, 50)
        usual += (min(len(own), 4 * usual) - usual) / (12 if month in held else min(seen, 12))

    def confirmed(month):
        later = [vote for m, own in votes.items() if m > month and m not in held for vote in own]
        return len(later) >= 20 and round(abs(fmean(later) - fmean(votes[month])), 9) <= 0.5

    return {month: count for month, count in held.items() if not confirmed(month)}


def _month(written):
    day = datetime.fromtimestamp(written // 1000, UTC)
    return 0 if written == UNDATED else day.year * 12 + day.month


def _residual(review, formula):
    return 0 if review.residual == NO_RESIDUAL else (review.residual - formula.site_residual) / 1000


def _within(value, low, high):
    return min(max(value, low), high)


def _by(reviews, field):
    groups = defaultdict(list)
    for review in reviews:
        groups[getattr(review, field)].append(review)
    return groups
