"""Servers, workers and data that tests share."""

import pytest

pytest.register_assert_rewrite("tests.rigs.reviews")
