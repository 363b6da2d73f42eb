import json
from pathlib import Path

from solver.spec.schema import SCHEMA


def test_the_published_schema_is_current():
    """Refresh it with `python -m solver.spec.schema > docs/spec.schema.json`."""
    assert json.loads((Path(__file__).parents[2] / "docs" / "spec.schema.json").read_text(encoding="utf-8")) == SCHEMA
