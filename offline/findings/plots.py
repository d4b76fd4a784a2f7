"""The kinds of plot that findings use. Each draws on axes that the page gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Numbers = Sequence[float] | np.ndarray

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_GREY = "#8a929c"
_MOST_POINTS = 2000


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str

    def draw(self, axes: "Axes") -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Lines(Plot):
    """Named series over one x axis, with an optional shaded band of y values."""

    x: Numbers
    series: Mapping[str, Numbers]
    log_x: bool = False
    band: tuple[float, float] | None = None

    def draw(self, axes: "Axes") -> None:
        if self.band:
            axes.axhspan(*self.band, color=_GREY, alpha=0.18, linewidth=0)
            axes.margins(y=0.2)
        for name, y in self.series.items():
            axes.plot(self.x, y, marker="o", markersize=4, label=name)
        if self.log_x:
            _log_x(axes)
        elif all(isinstance(x, int) for x in self.x):
            axes.set_xticks(self.x)
        if len(self.series) > 1:
            axes.legend()


@dataclass(frozen=True)
class Bars(Plot):
    """One labelled horizontal bar for each value. With `ours`, the other bars are grey."""

    values: Mapping[str, float]
    ours: str | None = None

    def draw(self, axes: "Axes") -> None:
        colours = [COLOURS[0] if self.ours in (None, name) else _GREY for name in self.values]
        values = list(self.values.values())
        axes.barh(list(self.values), values, color=colours)
        digits = 3 if max(values) >= 0.1 else 4
        for row, value in enumerate(values):
            axes.text(max(value, 0), row, f" {value:z.{digits}f}", va="center", fontsize=8)
        axes.invert_yaxis()
        axes.locator_params(axis="x", nbins=5)
        axes.set_xlim(min(0, *values) * 1.05, max(1e-4, *values) * 1.18)
        axes.grid(visible=False, axis="y")


@dataclass(frozen=True)
class Histogram(Plot):
    """Values around zero, on a symmetric axis."""

    values: Numbers

    def draw(self, axes: "Axes") -> None:
        reach = max(float(np.abs(self.values).max()), 1.0)
        axes.hist(self.values, bins=41, range=(-reach, reach))
        axes.axvline(0, color="black", linewidth=0.8)


@dataclass(frozen=True)
class Confusion(Plot):
    """Counts by true star (rows) and predicted star, shaded by their share of the row."""

    counts: np.ndarray

    def draw(self, axes: "Axes") -> None:
        shares = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), count in np.ndenumerate(self.counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
        axes.set_xticks(range(5), list("12345"))
        axes.set_yticks(range(5), list("12345"))
        axes.grid(visible=False)


@dataclass(frozen=True)
class Scatter(Plot):
    """Some of the points, under the mean y of all of them in each tenth of x."""

    x: np.ndarray
    y: np.ndarray
    log_x: bool = False

    def draw(self, axes: "Axes") -> None:
        # A review with no full stop has an ARI in the hundreds, and would flatten the rest.
        usual = (self.x <= np.quantile(self.x, 0.99)) & (self.x >= np.quantile(self.x, 0.002))
        shown = np.random.default_rng(0).permutation(np.flatnonzero(usual))[:_MOST_POINTS]
        axes.scatter(self.x[shown], self.y[shown], s=5, alpha=0.25, linewidths=0, rasterized=True)
        # Tenths are cut by value, so that equal values (most have no comparative) stay together.
        tenth = np.searchsorted(np.quantile(self.x, np.arange(1, 10) / 10), self.x)
        groups = [tenth == index for index in np.unique(tenth)]
        middles = [np.median(self.x[group]) for group in groups]
        means = [self.y[group].mean() for group in groups]
        axes.plot(middles, means, "o-", color=COLOURS[1], markersize=4, label="mean of each tenth")
        if self.log_x:
            _log_x(axes)
        axes.legend(loc="lower right")


def _log_x(axes: "Axes") -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    low, high = axes.get_xlim()
    ticks = [step * 10**power for power in range(8) for step in (1, 3)]
    axes.set_xticks([tick for tick in ticks if low <= tick <= high])
    axes.minorticks_off()
