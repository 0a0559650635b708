"""Self-contained HTML pages, with no script and nothing fetched."""

from pathlib import Path
from typing import Any

import jinja2

_HERE = Path(__file__).parent
_PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([_HERE / "templates", _HERE.parent / "board" / "static"]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters |= {
    "percent": lambda share: "\u2013" if share is None else f"{share:.0%}",
    "clock": lambda seconds: f"{int(seconds // 60)}:{int(seconds % 60):02}",
    "tone": lambda level: "high" if level >= 0.5 else "raised" if level >= 0.3 else "calm",
}


def write_page(path: Path, template: str, **values: Any) -> None:
    _PAGES.get_template(template).stream(values).dump(str(path), "utf-8")
