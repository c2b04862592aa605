"""The examples and the JSON Schema, and a fuzz of loading that starts from the examples."""

import copy
import json
import random
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from pagewalk.errors import Refused
from pagewalk.importers.data_fair import Config
from pagewalk.manifest import loading
from pagewalk.manifest.checks import warnings
from pagewalk.manifest.digest import digest
from pagewalk.settings.schedule import describe, next_time
from pagewalk.sources.loading import read_sources
from pagewalk.sources.routes import secret_routes
from pagewalk.sources.schema import file_schema
from pagewalk.sources.source import Source
from pagewalk.sources.variables import fill

ROOT = Path(__file__).parents[2]
VARIABLES = {"SHOP_URL": "https://shop.example", "WAREHOUSE_URL": "postgresql://loader@db.example/analytics"}
WRITTEN = {path.name: json.loads(path.read_text()) for path in sorted((ROOT / "examples").glob("*.json"))}
EXAMPLES = fill(WRITTEN, VARIABLES).value
SCHEMA = json.loads((ROOT / "manifest.schema.json").read_text())
MODELS = [model for name, model in SCHEMA["$defs"].items() if not name.startswith(("Source", "Part", "Project"))]
MANIFEST_KEYS = sorted({key for model in MODELS for key in model["properties"]} - {"$schema"})
URL = "https://a.example"


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_loads_cleanly_and_fits_the_schema(name):
    drafts = read_sources(EXAMPLES[name])
    assert drafts
    assert f"({name})" in (ROOT / "examples/README.md").read_text()
    if "apiURL" not in WRITTEN[name]:
        Draft202012Validator(SCHEMA).validate(WRITTEN[name])
    for draft in drafts:
        assert warnings(draft.source.manifest) == []
        if draft.source.manifest_object:
            Draft202012Validator(SCHEMA).validate(draft.source.manifest_object)


def test_the_shipped_schema_is_current():
    Draft202012Validator.check_schema(SCHEMA)
    assert file_schema() == SCHEMA, "run: python -m pagewalk.sources.schema > manifest.schema.json"


def test_every_key_is_in_the_manual():
    manual = "".join(
        (ROOT / "docs" / page).read_text()
        for page in ("manifest.md", "records.md", "auth.md", "formats.md", "windows.md")
    )
    assert {key for key in MANIFEST_KEYS if not re.search(rf'[`".]{key}[`":]', manual)} == set()


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        ({"request": {"url": URL, "method": "post", "headers": "a: b", "params": "a=b", "body": "{}"}}, True),
        ({"request": {"url": URL, "params": {"a": 1, "b": [True], "c": {"value": 1, "description": "d"}}}}, True),
        ({"paging": {"mode": "LINK", "endStatus": 404, "start": None}, "id": ["a", "b"], "budget": None}, True),
        ({"auth": {"type": "none"}}, True),
        ({"auth": {"type": "BASIC", "username": "{secret:u}", "password": ""}}, True),
        ({"fields": [{"name": "a", "type": "int", "role": "Title"}], "incremental": {"expiry": "P1D"}}, True),
        ({"request": {"url": URL, "method": "DELETE"}}, False),
        ({"auth": {"type": "bearer", "token": "plain"}}, False),
        ({"auth": {"token": "{secret:t}"}}, False),
        ({"paging": {"totalPth": "a"}}, False),
        ({"paging": {"size": -1}}, False),
        ({"incremental": {"expiry": 7}}, False),
    ],
)
def test_the_schema_agrees_with_the_loader(keys, valid):
    manifest = {"name": "s", "request": {"url": URL}, **keys}
    assert Draft202012Validator(SCHEMA).is_valid(manifest) == valid
    if valid:
        loading.read_manifest(manifest)
    else:
        with pytest.raises(Refused):
            loading.read_manifest(manifest)


def slots(value):
    """Every (container, key) in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from slots(value[key])


ODD = [
    *(None, True, False, 0, -1, 1.5, 1e308, float("nan"), 10**400, [], {}, [None], [[]], {"": {}}, {"type": []}),
    *("", " ", "\0", "\ud800", "²", "{", "[", "$", "a=%7Bnow:j%7D", "{now:'}", "{item.[}", "{secret:}", "${token}"),
    *(
        "{item}",
        "http://[",
        "http://a℀b/",
        "http://[::1]:1/{page}",
        "http://{item}:{item}",
        "http://u@[x]@a",
        "P9999999999D",
    ),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-12:00", "mutation{a}", "{a}", "none", "POST", "* * * * 8#"),
]
KEYS = [
    *MANIFEST_KEYS,
    *Source.known_keys(),
    *Config.known_keys(),
    "\ud800",
]


def damaged(chance):
    value = copy.deepcopy(chance.choice(list(EXAMPLES.values())))
    for _ in range(chance.randint(1, 3)):
        holder, key = chance.choice(list(slots(value)))
        donor, place = chance.choice(list(slots(chance.choice(list(EXAMPLES.values())))))
        other = copy.deepcopy(chance.choice([chance.choice(ODD), donor[place]]))
        if isinstance(holder, dict) and chance.random() < 0.3:
            key = chance.choice(KEYS)
        elif isinstance(holder[key], str) and isinstance(other, str) and chance.random() < 0.5:
            at = chance.randint(0, len(holder[key]))
            other = holder[key][:at] + other + holder[key][at:]
        holder[key] = other
    return value


def loads(value):
    """Whatever is accepted must also survive storage and every later use."""
    try:
        drafts = read_sources(value)
    except Refused as refusal:
        assert str(refusal).encode()
        return False
    for draft in drafts:
        stored = Source.model_validate_json(draft.source.model_dump_json())
        assert digest(stored.manifest) == digest(draft.source.manifest)
        assert secret_routes(stored).keys() == stored.needed_secrets()
        assert all(isinstance(text, str) for text in (*warnings(stored.manifest), *stored.parents))
        if stored.schedule:
            assert describe(stored.schedule) and (next_time(stored.schedule, 1e9) or 2e9) > 1e9
    return True


def test_anything_gives_a_source_or_a_refusal():
    chance = random.Random(1)
    outcomes = [loads(value) for value in (*ODD, *(damaged(chance) for _ in range(1500)))]
    assert 100 < sum(outcomes) < 1400
