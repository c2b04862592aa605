import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from pagewalk.errors import Conflict, NotFound, Refused
from pagewalk.run import worker
from pagewalk.service import provisioning, runs, saving, secrets, views
from pagewalk.sources import registry, state
from pagewalk.sources.loading import read_source
from tests.support.engine import URL
from tests.support.rest import keyed, source

A, B = "http://127.0.0.1:1", "http://127.0.0.1:2"


def put(backend, value):
    return saving.put(backend, read_source(value))


def secrets_of(backend, name="s"):
    return registry.secrets_of(backend, registry.named(backend.table, name))


def secret_files(backend):
    return {file.name: file.read_text() for file in (backend.scratch.parent / "secrets").glob("*.json")}


def import_(backend, entries):
    return provisioning.import_file(backend, json.dumps(entries).encode())


def names(backend):
    return [view["name"] for view in views.every(backend)]


class Meddled:
    """A table that lets someone else act just before its first write."""

    def __init__(self, table, meddle):
        self._table, self._meddles = table, [meddle]

    def __getattr__(self, name):
        return getattr(self._table, name)

    def write(self, *writes):
        if self._meddles:
            self._meddles.pop()(*writes)
        self._table.write(*writes)


def racing(backend, meddle):
    return replace(backend, table=Meddled(backend.table, lambda *_: meddle()))


def test_of_many_concurrent_creations_one_takes_the_name_and_no_other_leaves_a_secret(backend):
    def create(number):
        try:
            return saving.create(backend, read_source(keyed(jsonApiSecrets={"k": f"key {number}"}))) and number
        except Conflict:
            return None

    with ThreadPoolExecutor(8) as pool:
        (winner,) = [number for number in pool.map(create, range(8)) if number is not None]
    assert secrets_of(backend) == {"k": f"key {winner}"}
    assert len(secret_files(backend)) == len(list(backend.table.list(state.GROUP))) == 1


def test_a_creation_that_loses_at_the_last_moment_leaves_no_secret(backend):
    loser = racing(backend, lambda: put(backend, source()))
    with pytest.raises(Conflict, match="already a source named 's'"):
        saving.create(loser, read_source(keyed(jsonApiSecrets={"k": "lost"})))
    assert secret_files(backend) == {}


def test_a_write_that_was_applied_but_reported_as_failed_keeps_its_secret(backend):
    def apply_and_fail(*writes):
        backend.table.write(*writes)
        raise TimeoutError

    with pytest.raises(TimeoutError):
        put(replace(backend, table=Meddled(backend.table, apply_and_fail)), keyed(jsonApiSecrets={"k": "1"}))
    assert secrets_of(backend) == {"k": "1"}


def test_concurrent_updates_keep_each_others_secrets(backend):
    put(backend, source())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: put(backend, source(jsonApiSecrets={f"k{n}": "v"})), range(4)))
    assert sorted(secrets_of(backend)) == ["k0", "k1", "k2", "k3"]


def test_a_lost_update_does_not_disturb_the_stored_secrets(backend):
    stored = put(backend, keyed(jsonApiSecrets={"k": "first"})).stored
    loser = racing(backend, lambda: put(backend, keyed(description="theirs")))
    with pytest.raises(Conflict, match="changed after you read it"):
        saving.update(loser, stored.id, read_source(keyed(jsonApiSecrets={"k": "second"})), revision=stored.revision)
    assert secrets_of(backend) == {"k": "first"}


def test_an_update_that_loses_to_a_deletion_leaves_nothing(backend):
    stored = put(backend, source()).stored
    loser = racing(backend, lambda: saving.delete(backend, stored.id))
    with pytest.raises(NotFound):
        saving.update(loser, stored.id, read_source(keyed(jsonApiSecrets={"k": "1"})))
    assert (names(backend), secret_files(backend)) == ([], {})


def test_a_save_that_changes_nothing_writes_nothing(backend):
    sent = keyed(jsonApiSecrets={"k": "1"}, schedule={"every": "PT1H"})
    first = put(backend, sent).stored
    before = secret_files(backend), state.load(backend.table, first.id).revision
    assert put(backend, sent) == (first, "unchanged")
    assert (secret_files(backend), state.load(backend.table, first.id).revision) == before


def test_only_a_change_of_timing_moves_the_next_run(backend):
    def next_run(**members):
        return state.load(backend.table, put(backend, source(**members)).stored.id).next_run

    first = next_run(schedule=None)
    assert next_run(schedule=None, description="new") == first
    assert next_run(schedule=None, enabled=False) is None
    assert next_run(schedule=None) > first


def test_a_source_with_no_secrets_has_none_stored(backend):
    stored = put(backend, source()).stored
    assert secret_files(backend) == {}
    put(backend, source(jsonApiSecrets={"k": "1"}))
    saving.update(backend, stored.id, read_source(source()), forget={"k"})
    assert (secret_files(backend), secrets_of(backend)) == ({}, {})


@pytest.mark.parametrize(
    "moved",
    [
        keyed(B),
        keyed(A.replace("http", "https")),
        keyed(A, {"proxy": B}),
        keyed(A, {"verifyTls": False}),
        keyed(A, destinations=[{"type": "dataFair", "url": B, "key": "{secret:k}", "dataset": {"id": "d"}}]),
    ],
)
def test_a_stored_secret_goes_somewhere_new_only_if_given_again(backend, moved):
    stored = put(backend, keyed(A, jsonApiSecrets={"k": "1"})).stored
    with pytest.raises(Refused, match="stored secret k would now be sent to"):
        put(backend, moved)
    with pytest.raises(Refused, match="stored secret k"):
        secrets.usable(backend, read_source(moved), stored)
    assert put(backend, moved | {"jsonApiSecrets": {"k": "1"}}).outcome == "updated"
    assert put(backend, moved | {"description": "again"}).outcome == "updated"


def test_a_secret_cannot_be_moved_by_leaving_it_unused_for_a_save(backend):
    put(backend, keyed(A, jsonApiSecrets={"k": "1"}))
    put(backend, source(B))
    with pytest.raises(Refused, match="stored secret k"):
        put(backend, keyed(B))
    put(backend, keyed(A + "/elsewhere"))
    assert secrets_of(backend) == {"k": "1"}


def test_a_secret_given_ahead_of_its_use_may_go_to_that_api(backend):
    put(backend, source(A, jsonApiSecrets={"k": "1"}))
    assert put(backend, keyed(A)).outcome == "updated"


def test_a_catalogs_header_value_is_a_secret(backend):
    catalog = {"name": "s", "catalogUrl": A, "authHeaderName": "Authorization"}
    stored = put(backend, catalog | {"authHeaderValue": "hush"}).stored
    put(backend, catalog | {"catalogUrl": A + "/courses", "authHeaderValue": None})
    assert secrets_of(backend) == {"authHeaderValue": "hush"}
    assert "hush" not in str([views.view(backend, stored), provisioning.export(backend)])
    with pytest.raises(Refused, match="authHeaderValue"):
        put(backend, catalog | {"catalogUrl": B})


def test_secrets_arn_replaces_values_is_kept_and_does_not_follow_a_new_origin(backend):
    backend.secrets.external = lambda arn: {"k": f"from {arn}"}
    put(backend, keyed(A, jsonApiSecrets={"k": "own"}))
    put(backend, keyed(A, secretsArn="one"))
    stored = put(backend, keyed(A, description="omits it")).stored
    assert (secrets_of(backend), secret_files(backend)) == ({"k": "from one"}, {})
    assert views.view(backend, stored)["secretNames"] == ["k"]
    for moved in (keyed(B), keyed(B, secretsArn="one")):
        with pytest.raises(Refused, match="name another secret"):
            put(backend, moved)
    put(backend, keyed(B, secretsArn="two"))
    assert secrets_of(backend) == {"k": "from two"}


def test_renaming_frees_the_old_name_and_cannot_take_another(backend):
    stored = put(backend, source(name="a")).stored
    put(backend, source(name="b"))
    with pytest.raises(Conflict):
        saving.update(backend, stored.id, read_source(source(name="b")))
    saving.update(backend, stored.id, read_source(source(name="c")))
    assert put(backend, source(name="a")).outcome == "created"
    assert (names(backend), state.load(backend.table, stored.id).name) == (["a", "b", "c"], "c")


def child(name, parent):
    return source(name=name, manifest={"request": {"url": A + "/{item._id}"}, "forEach": {"source": parent}})


def after(name, parent):
    return source(name=name, schedule={"after": parent})


@pytest.mark.parametrize("follower", [child, after])
def test_a_parent_cannot_be_deleted_or_renamed_until_its_child_lets_go(backend, follower):
    parent = put(backend, source(name="p")).stored
    put(backend, follower("kid", "p"))
    with pytest.raises(Refused, match="followed by 'kid'"):
        saving.delete(backend, parent.id)
    with pytest.raises(Refused, match="followed by 'kid'"):
        saving.update(backend, parent.id, read_source(source(name="q")))
    put(backend, source(name="kid"))
    saving.delete(backend, parent.id)
    assert names(backend) == ["kid"]


def test_a_cycle_is_refused_by_name(backend):
    put(backend, child("a", "c"))  # a forEach may name a source that is still to come
    put(backend, after("b", "a"))
    with pytest.raises(Refused, match="'c' follows 'b' follows 'a' follows 'c'"):
        put(backend, child("c", "b"))
    with pytest.raises(Refused, match="no source named 'nobody'"):
        put(backend, after("d", "nobody"))


def test_concurrent_saves_cannot_close_a_cycle(backend):
    import_(backend, [source(name="a"), source(name="b")])
    with pytest.raises(Refused, match="cycle"):
        put(racing(backend, lambda: put(backend, after("b", "a"))), after("a", "b"))


def test_a_parent_is_not_deleted_from_under_a_child_that_is_being_saved(backend):
    parent = put(backend, source(name="p")).stored
    with pytest.raises(Refused, match="followed by 'kid'"):
        saving.delete(racing(backend, lambda: put(backend, after("kid", "p"))), parent.id)


def test_a_run_that_was_asked_for_makes_no_call_once_a_secret_is_missing(engine):
    source_id = engine.save(source())
    runs.request(engine.backend, source_id)
    import_(
        engine.backend,
        [source(destinations=[{"type": "dataFair", "url": URL, "key": "{secret:k}", "dataset": {"id": "t"}}])],
    )
    report = worker.work(engine.backend, source_id)
    assert (report.reason, report.message, engine.api.calls) == ("error", "It waits for the secrets: k.", [])


def test_import_takes_parents_in_any_order_can_reverse_a_link_and_can_be_repeated(backend):
    put(backend, source(name="other"))
    entries = [after("a", "b"), keyed(name="b", jsonApiSecrets={"k": "1"})]
    assert [each["outcome"] for each in import_(backend, entries)] == ["created", "created"]
    assert {each["outcome"] for each in import_(backend, entries)} == {"unchanged"}
    assert {each["outcome"] for each in import_(backend, provisioning.export(backend))} == {"unchanged"}
    assert {each["outcome"] for each in import_(backend, [after("b", "a"), source(name="a")])} == {"updated"}
    assert names(backend) == ["a", "b", "other"]


@pytest.mark.parametrize("bad", [after("bad", "nobody"), after("bad", "bad"), {"name": "bad", "jsonApiManifest": {}}])
def test_one_bad_entry_is_named_and_nothing_is_saved(backend, bad):
    with pytest.raises(Refused, match="bad"):
        import_(backend, [keyed(name="good", jsonApiSecrets={"k": "1"}), bad])
    assert (names(backend), secret_files(backend)) == ([], {})
