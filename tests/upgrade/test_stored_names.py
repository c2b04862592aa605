"""Members are renamed and regrouped in the code, but keep the names that they are stored under."""

import json
from pathlib import Path

import pytest

from pagewalk.partitions.state import Outcome
from pagewalk.sources.loading import read_source
from pagewalk.sources.state import State
from tests.support.engine import single

# Written before the models were cut into parts, with no member at its default.
WRITTEN = json.loads((Path(__file__).parent / "stored-names.json").read_text())


@pytest.mark.parametrize("model", [State, Outcome])
@pytest.mark.parametrize("exclude_defaults", [False, True])
def test_what_was_stored_is_read_and_written_the_same(model, exclude_defaults):
    written = WRITTEN[model.__name__]
    read = model.model_validate_json(json.dumps(written))
    again = model.model_validate_json(read.model_dump_json(exclude_defaults=exclude_defaults))
    assert _within(written, json.loads(again.model_dump_json()))


def _within(old, new):
    """A later release may add members."""
    if isinstance(old, dict):
        return all(key in new and _within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(_within, old, new))
    return old == (new["whole"] if isinstance(new, dict) else new)  # the ledger was one file


def test_a_destinations_progress_stays_under_its_identity():
    given = [each["settings"] for each in WRITTEN["destinations"]]
    source = {"name": "s", "jsonApiManifest": single(), "turSNSites": ["a"], "locale": "en", "destinations": given}
    identities = [destination.identity for destination in read_source(source).source.destinations]
    assert identities == [each["identity"] for each in WRITTEN["destinations"]]
