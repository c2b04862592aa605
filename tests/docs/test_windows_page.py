"""docs/windows.md shows its example as it is, and what a run and a preview of it print."""

import json
from datetime import UTC, datetime, timedelta
from math import ceil
from pathlib import Path

from pagewalk.preview import preview
from pagewalk.sources.loading import read_source
from tests.support.engine import expect

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/windows.md").read_text("utf-8")
EXAMPLE = (ROOT / "examples/payments-by-window.json").read_text("utf-8")
FIRST, APART = datetime(2021, 1, 1, tzinfo=UTC), timedelta(minutes=30)


def payments(call):
    bounds = (datetime.fromisoformat(call.query[name]) for name in ("updated_from", "updated_before"))
    ids = range(*(ceil((bound - FIRST) / APART) for bound in bounds))
    page = ids[:1000][(int(call.query["page"]) - 1) * 100 :][:100]
    return {"total": len(ids), "payments": [{"id": n, "updated_at": (FIRST + n * APART).isoformat()} for n in page]}


def test_the_page_is_true(engine):
    assert f"```json\n{EXAMPLE}```" in PAGE
    manifest, page, engine.api.answer = json.loads(EXAMPLE), " ".join(PAGE.split()), payments
    expect(report := engine.run(manifest), reason="budget", calls=250)
    assert report.message in page
    engine.clock.sleep(86400)
    assert preview(engine.backend, read_source(manifest), None).estimate.message in page
