import pytest

from tests.support.api import numbered

FIELDS = [
    {"name": "name", "type": "TEXT", "role": "TITLE", "mandatory": True},
    {"name": "intro", "role": "SUMMARY"},
    {"name": "abstract"},
    {"name": "parts", "type": "TEXT", "role": "BODY", "multiValued": True},
    {"name": "pay", "type": "DOUBLE", "facet": True},
    {"name": "open", "type": "BOOL"},
]


def test_a_document_has_its_id_roles_and_specs(world, turing):
    world.manifest["fields"] = FIELDS
    world.run([{"id": 7, "name": "Cook", "intro": "short", "parts": ["a", "b"], "pay": 0, "open": False}])
    (item,) = turing.items
    assert (item["siteNames"], item["locale"]) == (["careers"], "pt_BR")
    assert item["attributes"] == {
        "id": "7",
        "source_apps": "jobs",
        "title": "Cook",
        "text": "a\nb",
        "name": "Cook",
        "intro": "short",
        "parts": ["a", "b"],
        "pay": 0,
        "open": False,
    }
    assert [(s["name"], s["type"], s["mandatory"], s["multiValued"], s["facet"]) for s in item["specs"]] == [
        (f["name"], f.get("type", "STRING"), "mandatory" in f, "multiValued" in f, "facet" in f) for f in FIELDS
    ]


def test_a_field_named_id_never_replaces_the_rows_id(world, turing):
    world.manifest["id"] = "code"
    report = world.run([{"code": "a", "id": 1}, {"code": "b", "id": 1}])
    assert turing.ids() == {"a", "b"}
    assert "'id' is not sent" in report["warnings"][0]


def test_a_change_of_facet_reaches_rows_that_did_not_change(world, turing):
    world.manifest["fields"] = [{"name": "title"}]
    world.run(numbered(2))
    world.manifest["fields"] = [{"name": "title", "facet": True}]
    world.run()
    assert [item["specs"][0]["facet"] for item in turing.items] == [False, False, True, True]


def test_rows_move_with_the_sites_and_the_locale(world, turing):
    world.save(turSNSites=["careers", "intranet"])
    world.run(numbered(60))
    world.save(turSNSites=["careers", "news"])
    world.run(numbered(59))
    assert {key[:2] for key in turing.documents} == {("careers", "pt_BR"), ("news", "pt_BR")}
    world.save(locale="en_US")
    world.deliver()
    assert {key[:2] for key in turing.documents} == {("careers", "en_US"), ("news", "en_US")}
    assert len(turing.documents) == 2 * 59
    assert world.delivery.notes["sites"] == {"en_US": ["careers", "news"]}


def test_sources_that_share_a_site_keep_each_others_rows_and_are_warned(world, neighbour, turing):
    assert world.run(numbered(2))["warnings"] == []
    neighbour.source["destinations"] = world.source["destinations"]
    neighbour.manifest["idReplace"] = {"pattern": "^", "with": "course-"}
    neighbour.run(numbered(2))
    assert "'jobs' delivers to the same place" in neighbour.run(numbered(1))["warnings"][0]
    assert turing.ids() == {"0", "1", "course-0"}


@pytest.mark.parametrize(
    ("type", "given", "held"),
    [
        ("INT", [1, 2], ["1", "2"]),
        ("LONG", [2**63 - 1], ["9223372036854775807"]),
        ("BOOL", [True, False], ["true", "false"]),
        ("FLOAT", [0.5, -2], [0.5, -2]),
        ("DOUBLE", [1e-7, 1e22, 0.1], [1e-7, 1e22, 0.1]),
    ],
)
def test_a_list_of_any_type_arrives_and_so_does_the_rest_of_its_batch(world, turing, type, given, held):
    world.manifest["fields"] = [{"name": "list", "type": type, "multiValued": True}]
    world.run([{"id": 1}, {"id": 2}])
    world.run([{"id": 1, "list": given}, {"id": 3}])
    assert turing.ids() == {"1", "3"}
    assert turing.documents["careers", "pt_BR", "1"]["list"] == held


@pytest.mark.parametrize("name", ["score", "boost", "_version_"])
def test_a_field_that_turing_would_remove_is_named_and_not_declared(world, turing, name):
    (warning,) = world.run([{"id": 1, "title": "a", name: 5}])["warnings"]
    assert f"'{name}' is not sent" in warning
    assert [spec["name"] for spec in turing.items[0]["specs"]] == ["title"]


@pytest.mark.parametrize("many", [False, True])
def test_an_amount_with_no_currency_code_is_named(world, turing, many):
    world.manifest["fields"] = [{"name": "pay", "type": "CURRENCY", "multiValued": many}]
    assert world.run([{"id": 1, "pay": "19.90 BRL"}, {"id": 2}])["warnings"] == []
    (warning,) = world.run([{"id": 1, "pay": ["1,BRL", 19.9] if many else 19.9}, {"id": 2}])["warnings"]
    assert "'pay'" in warning and "currency code" in warning


def test_ids_that_turing_would_trim_stay_apart_and_can_be_removed(world, turing):
    world.run([{"id": "a"}, {"id": "  a"}, {"id": "b\t"}])
    assert turing.ids() == {"a", "%20 a", "b%09"}
    world.run([{"id": "a"}, {"id": "c"}, {"id": "d"}])
    assert turing.ids() == {"a", "c", "d"}
