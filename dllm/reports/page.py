"""What every page shares: the templates, which escape all that they are given, and the look of a chart."""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from dllm.console import counted

BLUE, ORANGE, GREY = "#2456c9", "#dd7d12", "#6b7386"
"""Apart for every common kind of colour blindness. Lines also differ in their dashes, for printing in grey."""

_CHART_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREY, "#56b4e9", "#1b2030"], linestyle=["-", "--", ":", "-.", "-"]),
    "axes.edgecolor": "#aab1c0",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "grid.color": "#eceef3",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "dllm",
    "text.parse_math": False,  # A name with two dollar signs is no formula.
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], "#545c70"),
}


def figure(value: float | None, spec: str = ".3f") -> str:
    """A number as text, or a dash where there is none."""
    return "\N{EN DASH}" if value is None or pd.isna(value) else format(value, spec).replace("-", "\N{MINUS SIGN}")


def natural_key(label: str) -> str:
    """Sorts texts as people do: Q2 comes before Q10, and Émile before Zoë."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), unicodedata.normalize("NFKD", label).casefold())


def natural_order(labels: Iterable[str]) -> np.ndarray:
    return pd.Index(map(natural_key, labels)).argsort()


_templates = Environment(
    loader=PackageLoader("dllm.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
)
_templates.filters |= {"figure": figure, "percent": lambda share: figure(share, ".0%"), "counted": counted}


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)


@contextmanager
def chart(width: float = 5.0, height: float = 3.4) -> Iterator[Figure]:
    """A figure, sized in inches, to be drawn on and passed to `svg` inside the block."""
    with matplotlib.rc_context(_CHART_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # The browser sets the text.
        yield Figure(figsize=(width, height))


def svg(drawn: Figure, description: str) -> Markup:
    """The figure as an element of a page. `description` is read out in its place."""
    text = io.StringIO()
    drawn.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    opening = Markup('<svg class="chart" role="img" aria-label="{}"').format(description)
    attributes, _, content = text.getvalue().partition("<svg")[2].partition(">")
    return opening + Markup(re.sub(r" xmlns\S+", "", attributes) + ">" + content)  # HTML needs no namespaces.
