"""The shell of every report: its style, the chart library, and its data, in one file."""

import base64
import hashlib
import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from typing import Any

from votary import __version__

_STYLES = ("vendor/uPlot.min.css", "page.css")
_SCRIPTS = ("vendor/uPlot.iife.min.js", "page.js", "charts.js")


def page(title: str, data: Any, *, body: str, styles: Sequence[str] = (), scripts: Sequence[str]) -> str:
    """A whole page. `body`, `styles` and `scripts` name files in `assets`, and the scripts find `data` as DATA."""
    licence = f"/* uPlot\n\n{_asset('vendor/uPlot.LICENSE')}*/"
    script = "\n".join([licence, *map(_asset, (*_SCRIPTS, *scripts))])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _asset("page.html").format(
        # The browser runs this one script and loads nothing, whatever the data holds.
        policy=f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'",
        title=escape(title),
        style="\n".join(map(_asset, (*_STYLES, *styles))),
        body=_asset(body),
        version=__version__,
        data=as_json(data),
        script=script,
    )


def as_json(data: Any) -> str:
    """JSON that cannot end the element that it stands in. It is ASCII, so its length is its size."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
