import math

import pytest

from offline import metrics


def test_star_figures_judge_the_expected_and_the_likeliest_star():
    figures = metrics.star_figures([5, 1.5], [[0, 0, 0, 0.25, 0.75], [1, 0, 0, 0, 0]])
    assert figures == metrics.StarFigures(2, (0.25**2 + 0.5**2) / 2, 0.5, 0.375)


def test_helpful_means_above_four_fifths():
    figures = metrics.helpfulness_figures([0.8, 0.9, 1.0], [0.1, 0.2, 0.3], [0.9, 0.9, 0.9])
    assert (figures.spearman, figures.accuracy, figures.f1) == pytest.approx((1, 2 / 3, 0.8))
    assert math.isnan(metrics.spearman([1, 2], [3, 3]))


def test_calibration_groups_by_any_value():
    low, high = metrics.calibration([1, 2, 3, 4], [1, 1, 1, 1], by=[9, 8, 7, 6], bins=2)
    assert (low.low, low.high, low.residual, high.residual) == (6, 7, 2.5, 0.5)
