import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairstars import Deletion, FairstarsError, InvalidEvent, Review, Settings
from fairstars.events import MAX_EVENT_BYTES, decode_event
from fairstars.nesting import MAX_NESTING
from fairstars.versions import Position, erased, position, upgraded, version

GOOD = {"review_id": "r", "business_id": "b", "stars": 4}


def decode(**fields):
    return decode_event(json.dumps(GOOD | fields).encode())


def test_integer_ids_are_read_as_digits_and_unknown_fields_ignored():
    review = decode(review_id=7, business_id=10**30, user_id=0, stars=4.5, other={"a": [1]})
    assert review == Review("7", "1" + "0" * 30, 4.5, "0")


@pytest.mark.parametrize("user", [None, ""])
def test_a_null_or_empty_user_is_anonymous(user):
    assert decode(user_id=user).user_id is None


@pytest.mark.parametrize(
    "time",
    [
        "2024-01-02T03:04:05Z",
        "2024-01-02 03:04:05",
        "2024-01-02T05:04:05+02:00",
        1704164645,
        "1704164645",
        1704164645_000,
        1704164645_000_000,
        1704164645_000_000_000,
    ],
)
def test_times_in_every_form_mean_the_same_moment(time):
    assert decode(created_at=time).created_at == 1704164645


def test_a_delete_needs_only_the_review_id():
    assert decode_event(b'{"review_id": "r", "deleted": true}') == Deletion("r")
    assert decode_event(None, b"r") == Deletion("r")


def test_a_delete_is_not_refused_for_fields_that_it_does_not_need():
    assert decode(deleted=True, stars=0, business_id="", text=5) == Deletion("r")


@pytest.mark.parametrize("votes", [(5, 3), (-1, 3), ("5", "7"), (1, None), ([1], 2)])
def test_unusable_votes_are_dropped_and_the_review_kept(votes):
    assert decode(helpful_votes=votes[0], total_votes=votes[1]) == Review("r", "b", 4)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"not json", "malformed"),
        (b"", "truncated"),
        (b"[]", "Expected `object`"),
        (b'{"review_id": "\xff", "business_id": "b", "stars": 4}', "UTF-8"),
        (b'{"other": ' + b"[" * 100_000, "nested too deeply"),
        (b'{"review_id": "r", "business_id": "b", "stars": NaN}', "malformed"),
        (b" " * (MAX_EVENT_BYTES + 1), "limit"),
        (None, "key"),
        (GOOD | {"stars": 0}, "stars"),
        (GOOD | {"stars": True}, "stars"),
        (GOOD | {"stars": None}, "stars"),
        (GOOD | {"business_id": None}, "business_id"),
        (GOOD | {"review_id": ""}, "review_id"),
        (GOOD | {"user_id": "x" * 10_000}, "user_id"),
        (GOOD | {"user_id": 10**300}, "user_id"),
        (GOOD | {"text": "\ud83d and so on"}, "surrogate"),
        (GOOD | {"created_at": -5}, "1970"),
        (GOOD | {"updated_at": "9999-01-01"}, "2199"),
        (GOOD | {"updated_at": "yesterday"}, "ISO 8601"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_event_is_refused_with_its_reason(value, reason):
    with pytest.raises(InvalidEvent, match=reason):
        decode_event(json.dumps(value).encode() if isinstance(value, dict) else value)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
) | st.datetimes().map(str)
FIELDS = st.dictionaries(st.sampled_from([*Review.__struct_fields__, "deleted"]), ANYTHING)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(FIELDS, st.integers(0, 200), st.binary(max_size=3))
def test_any_bytes_are_refused_or_give_an_event_that_survives_publishing(fields, at, noise):
    value = json.dumps(GOOD | fields).encode()
    try:
        event = decode_event(value[:at] + noise + value[at:])
    except InvalidEvent as error:
        assert str(error)
    else:
        assert decode_event(msgspec.json.encode(event)) == event
        assert position(version(event, 2**62, 5, 9)) == Position(5, 9)


def test_versions_sort_by_event_time_then_by_record():
    oldest_first = [
        version(Review("r", "b", 4, backfill=True), 9000, 0, 50),
        version(Review("r", "b", 4, created_at=1, backfill=True), 9000, 0, 51),
        version(Review("r", "b", 4, created_at=1), 5000, 2, 7),
        version(Review("r", "b", 4, created_at=1), 5000, 2, 8),
        version(Review("r", "b", 4, created_at=1), 5001, 0, 0),
        version(Review("r", "b", 4, created_at=99, updated_at=2), 2500, 0, 0),
        version(Deletion("r"), 3000, 0, 0),
    ]
    assert sorted(set(oldest_first)) == oldest_first


MILLISECONDS = st.integers(1, 20)
STATED = st.none() | st.integers(0, 25_000).map(lambda micros: micros / 1e6) | st.just(7e9)


@settings(derandomize=True, deadline=None)
@given(STATED, st.booleans(), MILLISECONDS, st.integers(0, 5))
def test_no_stated_time_outranks_a_later_delete(stated, backfill, sent, later):
    review = version(Review("r", "b", 4, updated_at=stated, backfill=backfill), sent, 0, 7)
    delete = version(Deletion("r"), sent + later, 0, 8)
    assert review < erased(review) < delete
    assert position(erased(review)) == Position(0, 7)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20), min_size=2), st.integers(-5, 5), st.booleans())
def test_edits_sent_in_order_keep_it_however_the_sites_clock_is_off(times, ahead, backfill):
    versions = [
        version(Review("r", "b", 4, updated_at=(at + ahead) / 1000, backfill=backfill), at, 0, n)
        for n, at in enumerate(sorted(time + 10 for time in times))
    ]
    assert versions == sorted(versions)


@settings(derandomize=True, deadline=None)
@given(STATED, st.booleans(), st.integers(0, 20))
def test_a_version_of_format_1_is_upgraded_to_that_of_a_replay(stated, backfill, sent):
    kept = 0 if backfill else sent
    micros = kept * 1000 if stated is None else round(stated * 1e6)
    stored = (micros << 112 | kept << 64 | 9 << 16 | 5).to_bytes(21)
    today = version(Review("r", "b", 4, created_at=stated, backfill=backfill), sent, 5, 9)
    assert upgraded(stored, sent if backfill else 0) == upgraded(today, sent) == today


def test_the_limit_on_nesting_is_exact_and_ignores_strings():
    def nested(levels):
        fields = json.dumps(GOOD | {"text": '[{\\"' * 900 + "]" * 900 + "\\", "flat": [[]] * 900})
        inner = '[{"a":' * (levels // 2 - 1) + ("[[]]" if levels % 2 else "[]")
        return f'{fields[:-1]}, "other": {inner}{"}]" * (levels // 2 - 1)}}}'.encode()

    assert decode_event(nested(MAX_NESTING)).review_id == "r"
    with pytest.raises(InvalidEvent, match=f"the limit is {MAX_NESTING} levels"):
        decode_event(nested(MAX_NESTING + 1))


def test_a_bad_setting_is_named_and_secrets_are_not_shown(monkeypatch):
    assert "hunter2" not in repr(Settings(redis_url="redis://:hunter2@x", kafka_password="hunter2"))
    monkeypatch.setenv("FAIRSTARS_BIAS_K", "-1")
    with pytest.raises(FairstarsError, match="FAIRSTARS_BIAS_K"):
        Settings.from_env()
