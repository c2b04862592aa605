"""A new digest sends a source back to its start, so only a change of meaning may give one."""

import json
from pathlib import Path

import pytest

from pagewalk.manifest.digest import digest
from pagewalk.manifest.model import Field, Manifest
from pagewalk.paging.modes.none import NoPaging
from pagewalk.sources.loading import read_source
from tests.support.engine import single

# As the release of format 1 computed them, for manifests that between them use every model.
RELEASED = [json.loads(line) for line in (Path(__file__).parent / "format-1/digests.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", RELEASED)
def test_digests_are_those_of_the_release(case):
    manifest = read_source(case["source"]).source.manifest
    assert [digest(manifest), digest(manifest, with_items=False)] == case["digests"]


class LaterPaging(NoPaging):
    later: int = 7


class LaterField(Field):
    later: tuple[str, ...] = ()


class LaterManifest(Manifest):
    later: bool = True
    paging: LaterPaging = LaterPaging()
    fields: tuple[LaterField, ...] | None = None


def test_a_key_of_a_later_release_counts_only_when_it_is_set():
    def later(**keys):
        return digest(LaterManifest.model_validate(single(**{"fields": [{"name": "a"}], **keys})))

    today = digest(Manifest.model_validate(single(fields=[{"name": "a"}])))
    assert later() == later(later=True, paging={"later": 7}) == today
    changed = [later(later=False), later(paging={"later": 8}), later(fields=[{"name": "a", "later": ["x"]}])]
    assert len({today, *changed}) == 4
