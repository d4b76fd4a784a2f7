import itertools
import math
import random

import pytest
from scipy.stats import betabinom

from fairstars.suspects.days import best_run
from fairstars.suspects.odds import surprise
from fairstars.text.fingerprint import fingerprints
from tests.rigs.site import TEXT

GERMAN = "Überaus schöne Zimmer, und das Frühstück war köstlich."


@pytest.mark.parametrize(
    "text", [TEXT, GERMAN, TEXT * 20, "とても良い本でした。友達にも勧めたいです。"]
)
def test_case_spacing_punctuation_and_markup_do_not_hide_a_copy(text):
    disguised = [
        text.upper(),
        text.replace(" ", "  \n"),
        text.replace(",", " — ").replace(".", "!!!").replace("。", "!"),
        f"<b>{text}</b> 👍",
        f"{text[:3]}\u200b{text[3:]}",
    ]
    [hashed] = set(fingerprints([text, *disguised]))
    assert hashed not in (0, *fingerprints([f"x{text}"]))


def test_a_short_text_has_no_fingerprint():
    assert not fingerprints([None, "", "Very good, thanks!", "!" * 999, "\ud800"]).any()


def test_texts_that_differ_in_one_letter_differ():
    texts = {"a" * at + x + "a" * (159 - at) for at in range(160) for x in "abcdefgh01"}
    assert len(set(fingerprints(texts))) == len(texts)


@pytest.mark.parametrize(("hits", "trials"), [(3, 3), (8, 10), (50, 50), (700, 1000)])
def test_surprise_is_the_beta_binomial_tail(hits, trials):
    tail = betabinom(trials, 0.4 * 12, 0.6 * 12).sf(hits - 1)
    assert surprise(hits, trials, 0.4, 12) == pytest.approx(-math.log(tail), rel=1e-4)


def test_no_window_beats_the_best_run():
    draw = random.Random(0)
    for _ in range(200):
        gains = {day: draw.randint(-4, 4) for day in sorted(draw.sample(range(30), 8))}

        def worth(first, last, gains=gains):
            return sum(g for day, g in gains.items() if first <= day <= last) - (last - first) / 2

        best = max(0, *itertools.starmap(worth, itertools.combinations_with_replacement(gains, 2)))
        run = best_run(gains.items(), 0.5)
        assert (worth(*run) if run else 0) == best
