"""`init` and `run`, unedited, against a real pygeoapi: make test-drafts."""

import json

import pytest

from tests.support.servers import pygeoapi

pytestmark = pytest.mark.drafts


def parcel(n):
    ring = [[2.25 + n / 8, 48.5], [2.5 + n / 8, 48.5], [2.5 + n / 8, 48.75], [2.25 + n / 8, 48.5]]
    shapes = [("Polygon", [ring]), ("MultiPolygon", [[ring], [ring]]), ("Point", ring[0])]
    kind, coordinates = shapes[n // 20]
    properties = {"name": f"Parcel {n}", "surveyed": "2026-03-01T09:00:00", **({"owner": "late"} if n > 40 else {})}
    return {
        "type": "Feature",
        "id": n,
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }


PARCELS = list(map(parcel, range(55)))


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    with pygeoapi(tmp_path_factory.mktemp("pygeoapi"), PARCELS) as url:
        yield f"{url}/collections/features/items"


@pytest.mark.parametrize("query", ["?f=json", "?f=json&limit=20&offset=40"])
def test_every_shape_and_property_arrives(pagewalk, items, query):
    assert pagewalk.draft_and_run(items + query)["status"] == "complete"
    rebuilt = [
        {
            "type": row["type"],
            "id": row["id"],
            "geometry": {"type": row["geometry.type"], "coordinates": json.loads(row["geometry.coordinates"])},
            "properties": {name.split(".")[1]: value for name, value in row.items() if name.startswith("properties.")},
        }
        for row in pagewalk.values()
    ]
    assert rebuilt == PARCELS
