"""The compiled text pass, against worked examples and a plain-Python reference."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairstars.events import Features, Review
from fairstars.model import Model


def score(model: Model, text: str | None):
    return model.score([Review("r", "b", 4.0, text=text)])[0]


def reference(text: str) -> tuple[int, int, int, float]:
    """Characters, words, sentences and ARI of an ASCII text with no markup or abbreviation."""
    word = r"[a-z0-9]+(?:(?:'|(?<=\d)[.,](?=\d))[a-z0-9]+)*"
    shape = re.sub(word, "w", text.lower())
    words = shape.count("w")
    sentences = sum("w" in part for part in re.split(r"[.!?]", shape))
    letters = sum(map(str.isalnum, text))
    ari = 4.71 * letters / words + 0.5 * words / sentences - 21.43 if words else 0
    return len(text), words, sentences, ari


PIECES = ["Good", "bad", "it", "42", "7", "'", ".", "!", "?", ",", " ", " ", "\n", "-", "_", "$"]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_measures_match_the_reference(starter, text):
    found = score(starter, text).features
    *counts, ari = reference(text)
    assert [found.characters, found.words, found.sentences] == counts
    assert found.ari == pytest.approx(ari, abs=1e-3)


def test_a_worked_example(starter):
    text = "Dr. Lee's café is better. It costs $3.50 more!"
    ari = 4.71 * 32 / 9 + 0.5 * 9 / 2 - 21.43
    assert score(starter, text).features == Features(46, 9, 2, round(ari, 3), round(2 / 9, 4))


@pytest.mark.parametrize(
    ("text", "comparatives"),
    [
        ("This one is bigger and cheaper than the other.", 2),
        ("It is more useful, and less noisy.", 2),
        ("The waiter brought water after dinner.", 0),
        ("The best and biggest room.", 0),
    ],
)
def test_comparatives(starter, text, comparatives):
    features = score(starter, text).features
    assert round(features.comparative_index * features.words) == comparatives


@pytest.mark.parametrize(
    ("marked", "clean"),
    [
        ("Great room.<br />Bad food.", "Great room.\nBad food."),
        ("Great room<BR>bad food<br/>", "Great room bad food "),
        (
            "I don&#39;t like the &quot;caf&eacute;&#x22; &amp; bar",
            'I don\'t like the "café" & bar',
        ),
        ("It wasn&#146;t good", "It wasn't good"),
        ("It wasn\u2019t\u00a0good", "It wasn't good"),
        ("I &lt;3 it", "I <3 it"),
        ('A <b>very</b> <a href="http://x/bad">good</a> book', "A very good book"),
    ],
)
def test_markup_scores_as_the_clean_text(starter, marked, clean):
    assert score(starter, marked) == score(starter, clean)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_characters="<&", exclude_categories=["Cs", "Cc"])))
def test_any_text_scores_as_its_escaped_form(starter, text):
    escaped = html.escape(text).encode("ascii", "xmlcharrefreplace").decode()
    assert score(starter, f"Nice {escaped}") == score(starter, f"Nice {text}")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("I dont like it, and Im not keen", "I don't like it, and I'm not keen"),
        ("Delivery😡", "Delivery 🤬"),
        ("Delivery 👍🏽", "Delivery :-)))"),
        ("Delivery 🤦\u200d♂️", "Delivery :("),
        ("See http://x, 10:30, cons:Dull", "See http://x, 10:30, cons: Dull"),
    ],
)
def test_two_ways_to_write_one_thing_get_the_same_stars(starter, one, other):
    assert score(starter, one).predicted_stars == score(starter, other).predicted_stars is not None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Good 😍 :D", 1),
        ("정말 재미있는 영화2편!", 3),
        ("OST가 좋다", 2),
        ("面白い", 3),
        ("อร่อย มาก", 2),
    ],
)
def test_emoji_are_not_words_and_korean_words_stay_whole(starter, text, words):
    features = score(starter, text).features
    assert (features.words, features.characters) == (words, len(text))


def test_spacing_changes_no_prediction(starter):
    plain, spaced = (
        score(starter, "Nice. Too small."),
        score(starter, "Nice. <br /><br /> Too small."),
    )
    assert (plain.predicted_stars, plain.helpfulness) == (
        spaced.predicted_stars,
        spaced.helpfulness,
    )


@pytest.mark.parametrize("text", ["I <3 it", "a <sigh> b", "x <a few> y", "B&B; R&D &#; &", "<br"])
def test_what_only_looks_like_markup_stays(starter, text):
    assert score(starter, text).features.characters == len(text)
