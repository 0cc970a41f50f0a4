"""One self-contained page, from headline figures and sections. All text is escaped."""

import base64
import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import resources
from typing import Any

import jinja2
import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

from roadbed.cli.report.summary import Headline
from roadbed.envs.compiled import Array
from roadbed.envs.views.animation import write_animation

# Okabe and Ito's colours, which people with colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#C9B800",
)
INK, GREY = "#1d2733", "#8a94a0"
_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "font.size": 9.5,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a name may hold a dollar sign
}


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    text: str = ""
    figure: Figure | None = None
    table: Sequence[Sequence[str]] | None = None  # the first row is the header
    animation: Sequence[Array] | None = None  # RGB frames, shown 10 a second


def report_style() -> AbstractContextManager[Any]:
    """Figures that are made and saved within this share the reports' look."""
    return matplotlib.rc_context(_STYLE)


def page(title: str, headline: str | Sequence[Headline], sections: Sequence[Section], summary: str = "") -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"png": _png, "webp": _webp}
    template = (resources.files("roadbed.assets") / "report" / "page.html").read_text(encoding="utf-8")
    summary, cards = (headline, ()) if isinstance(headline, str) else (summary, headline)
    return environment.from_string(template).render(title=title, summary=summary, cards=cards, sections=sections)


def _png(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _webp(frames: Sequence[Array]) -> str:
    buffer = io.BytesIO()
    write_animation(frames, buffer, 10, "webp")
    return "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()
