"""Writes docs/schemas from the types that the code uses: python tools/write_schemas.py"""

import json
from pathlib import Path
from typing import Any

import msgspec

from streamer import Event, Result


def schemas() -> dict[str, dict[str, Any]]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        name: dialect | msgspec.json.schema(kind)
        for name, kind in (("events", Event), ("results", Result))
    }


if __name__ == "__main__":
    for name, schema in schemas().items():
        path = Path(__file__).parents[1] / "docs" / "schemas" / f"{name}.json"
        path.write_text(json.dumps(schema, indent=2) + "\n", "utf-8")
