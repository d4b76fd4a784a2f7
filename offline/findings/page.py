"""A report as one HTML file, with no script and nothing to fetch."""

import base64
import io
from importlib.resources import files

import jinja2
import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from offline.findings import Cell, Report
from offline.findings.plots import COLOURS, Plot


def render(report: Report) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"cell": _cell, "image": _image}
    template = files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(report=report)


def _cell(value: Cell, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:z.{digits}f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "\N{EN DASH}" if value is None else value


def _image(plot: Plot) -> str:
    """A plot as an SVG data address."""
    style = {
        "axes.axisbelow": True,
        "axes.grid": True,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "font.size": 9,
        "grid.color": "#e6e8eb",
        "legend.fontsize": 8,
        "svg.hashsalt": "fairstars",
    }
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure(figsize=(4.8, 3.2), layout="constrained")
        axes = figure.subplots()
        plot.draw(axes)
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
