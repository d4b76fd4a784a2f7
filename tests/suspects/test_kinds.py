import random

import pytest
from msgspec.structs import replace

from fairstars import Deletion, FairstarsError
from fairstars.moderation import Decision
from tests.rigs.site import TEXT, crowd, day, honest, review

ACCOUNTS = "regulars", "first-timers", "anonymous"


def window(business, first, last):
    return Decision("hide", business_id=business, first_day=day(first), last_day=day(last))


def bomb(on=400):
    """From regulars, so that it is a surge and nothing else."""
    others = [review("elsewhere", 3, f"{on}-{n}", 10 * n, 3) for n in range(30)]
    return others + [review("shop-0", 1, f"{on}-{n}", on + n % 2) for n in range(30)]


def pile(on=400):
    return [review("shop-1", 5, "owner", on) for _ in range(50)]


def copies(on=400):
    return [review(f"shop-{n + 2}", 5, f"{on}-copier{n}", on, text=TEXT) for n in range(3)]


def contrary(on=400):
    return [
        review(f"{on}-inn{n}", *((1, "liar", on, 4.5), (5, "liar", on, 1.5))[n % 2])
        for n in range(5)
    ]


ATTACKS = {
    "newcomers": lambda on=400: crowd("new", 5, 50, on, days=3),
    "surge": bomb,
    "copies": copies,
    "repeats": pile,
    "contradictions": contrary,
}


@pytest.mark.parametrize("dated", [True, False], ids=["dated", "undated"])
@pytest.mark.parametrize("accounts", ACCOUNTS)
def test_a_small_site_lists_its_attackers_and_nobody_else(site, accounts, dated):
    site.write(honest(accounts=accounts, dated=dated))
    assert site.listed() == []
    on = 400 if dated else None
    site.write(crowd("fifty", 5, 50, on), crowd("empty", 5, 200, on, anonymous=True), pile(on))
    assert site.listed() == [("newcomers", "empty"), ("repeats", "owner"), ("newcomers", "fifty")]
    site.write(*(suspect.hide for suspect in site.client.suspects()))
    assert site.listed() == []
    assert site.client.ratings(["fifty", "empty"]) == {}
    assert site.client.rating("shop-1").count == 24


def test_an_attack_is_listed_when_it_is_all_that_the_site_has(site):
    assert site.listed() == []
    site.write(crowd("new", 5, 50, None))
    assert site.listed() == [("newcomers", "new")]


def test_a_site_that_was_loaded_in_one_day_is_not_all_bunched(site):
    shops = [crowd(f"shop-{n}", 5, 20) + crowd(f"shop-{n}", 3, 4) for n in range(40)]
    site.write(*shops, crowd("bombed", 1, 30))
    assert site.listed() == [("newcomers", "bombed")]


@pytest.mark.parametrize("stars", [1, 5])
def test_a_burst_is_not_lost_in_a_long_history_and_its_window_spares_that(site, stars):
    site.write(honest(3, 300), crowd("shop-0", stars, 30, on=100, days=3))
    [suspect] = [each for each in site.client.suspects() if each.kind == "newcomers"]
    assert suspect.hide == [window("shop-0", 100, 102)]
    assert suspect.summary.startswith("30 of 32 votes from 2024-04-10 to 2024-04-12 are from")
    assert (suspect.evidence["first_time"], suspect.evidence["one_sided"]) == (30, 30)


def test_newcomers_with_mixed_stars_stand_out_where_newcomers_are_rare(site):
    site.write(
        honest(60), (each for stars in (2, 3, 4, 5) for each in crowd("new", stars, 5, None))
    )
    [suspect] = site.client.suspects()
    assert (suspect.subject, len(suspect.hide)) == ("new", 20)


def test_each_kind_has_its_evidence_on_a_cluster(cluster_site):
    copied = copies()
    cluster_site.write(honest(), bomb(), pile(), copied, contrary())
    surge, text, repeats, contradictions = cluster_site.client.suspects()
    assert (surge.subject, surge.hide) == ("shop-0", [window("shop-0", 400, 401)])
    assert (surge.evidence["votes"], surge.evidence["earlier_votes"]) == (30, 24)
    assert {decision.review_id for decision in text.hide} == {each.review_id for each in copied}
    assert text.evidence == {
        "texts": 1,
        "reviews": 3,
        "accounts": 3,
        "anonymous": 0,
        "businesses": 3,
    }
    assert sorted(text.user_ids) == [each.review.user_id for each in copied]
    assert repeats.evidence == {"reviews": 50, "mean": 5, "businesses": 1}
    assert repeats.hide == [Decision("hide", user_id="owner")]
    assert (contradictions.subject, contradictions.evidence["contradictions"]) == ("liar", 5)


def test_a_text_is_no_copy_if_it_is_short_or_one_person_s(site):
    site.write(
        [review(f"shop-{n}", 5, f"u{n}", n, text="Very good, thank you!") for n in range(9)],
        [review(f"shop-{n}", 5, "same", n, text=TEXT) for n in range(9)],
    )
    assert site.listed() == []
    site.write([review("shop-0", 5, None, 1, text=text) for text in (TEXT.upper(), f" {TEXT}!!")])
    assert [suspect.evidence["accounts"] for suspect in site.client.suspects()] == [3]


def test_a_campaign_that_rotates_texts_is_one_row(site):
    site.write(review("inn", 5, f"u{n % 6}", n, text=f"{n % 4} {TEXT}") for n in range(12))
    [suspect] = site.client.suspects()
    assert (
        suspect.summary == "4 texts are repeated in 12 reviews of one business, under 6 accounts."
    )
    assert (suspect.subject, len(suspect.hide)) == ("inn", 12)


def test_a_prolific_user_is_allowed_a_few_contradictions(site):
    site.write(honest(), [review(f"b{n}", 5, "busy", n, 1 if n < 6 else 5) for n in range(200)])
    assert site.listed() == []


@pytest.mark.parametrize("kind", ATTACKS)
def test_what_is_hidden_or_restored_is_not_listed_until_it_happens_again(site, kind):
    def kinds():
        return [kind for kind, _ in site.listed()]

    site.write(honest(), ATTACKS[kind]())
    [suspect] = site.client.suspects()
    assert suspect.kind == kind
    site.write(suspect.hide)
    assert kinds() == []
    site.write(replace(decision, action="restore") for decision in suspect.hide)
    assert kinds() == []
    site.write([review("shop-1", 4, "liar", 500, 4), review("shop-1", 4, "owner", 500, 4)])
    assert kinds() == []
    site.write(honest_months() if kind == "surge" else [], ATTACKS[kind](on=1200))
    assert kind in kinds()


def honest_months():
    return [review("shop-0", 4 + n % 2, None, 450 + 10 * n) for n in range(70)]


def test_reviews_dated_back_into_a_restored_window_are_new(site):
    site.write(honest(), crowd("new", 5, 50))
    site.write([replace(window("new", 0, 999), action="restore")])
    assert site.listed() == []
    site.write(crowd("new", 5, 40))
    assert [suspect.evidence["votes"] for suspect in site.client.suspects()] == [40]


def test_deleted_reviews_are_no_evidence(site):
    planted = [each for attack in ATTACKS.values() for each in attack()]
    site.write(honest(), planted)
    site.write(Deletion(each.review_id) for each in planted)
    assert site.listed() == []


def test_no_kind_crowds_out_another(site):
    crowds = [crowd(f"big-{n:02}", 1, 60 + 10 * n) for n in range(12)]
    site.write(honest(60), *crowds, bomb(), pile(), copies(), contrary())
    listed = site.listed(1000)
    assert [kind for kind, _ in listed[:5]] == list(ATTACKS)
    assert [id for kind, id in listed if kind == "newcomers"] == [
        f"big-{n:02}" for n in reversed(range(12))
    ]
    assert site.listed(2) == listed[:2]
    for limit in (0, 1001):
        with pytest.raises(FairstarsError, match="limit"):
            site.listed(limit)


def test_the_list_depends_on_neither_the_order_of_events_nor_rows_read_twice(
    site, cluster_site, monkeypatch
):
    events = [*honest(), *(each for attack in ATTACKS.values() for each in attack())]
    site.write(events)
    expected = site.client.suspects()
    assert len(expected) == 5
    random.Random(0).shuffle(events)
    for start in range(0, len(events), 100):
        cluster_site.write(events[start : start + 100])
    database = cluster_site.client._database
    scan = database.scan
    monkeypatch.setattr(database, "scan", lambda keys: (p for p in scan(keys) for _ in range(2)))
    assert cluster_site.client.suspects() == expected
