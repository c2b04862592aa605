import pytest

from pagewalk.auth import AUTH_TYPES
from pagewalk.destinations import DESTINATIONS
from pagewalk.paging.modes import EVERY_MODE, MODES
from pagewalk.sources.forms import forms


def settings(name):
    return {setting["key"]: setting for setting in forms()[name]["settings"]}


@pytest.mark.parametrize("model", [*AUTH_TYPES, *DESTINATIONS])
def test_a_variant_has_a_described_control_for_each_key(model):
    assert set(settings(model.__name__)) == set(model.known_keys()) - {"type"}
    assert all(setting["description"] for setting in settings(model.__name__).values())
    assert forms()[model.__name__]["word"] == model.model_fields["type"].default


def test_a_mode_shows_the_keys_that_it_reads_and_none_is_left_out():
    assert {key for mode in MODES for key in settings(mode.__name__)} == set(EVERY_MODE.known_keys()) - {"mode"}
    assert list(settings("CursorPaging"))[:2] == ["cursorPath", "cursorParam"]
    assert not {"cursorPath", "start"} & set(settings("LinkPaging"))
    assert all(setting["rare"] for setting in settings("NoPaging").values())


@pytest.mark.parametrize(
    ("form", "key", "kind"),
    [
        ("Jwt", "key", "secret"),
        ("Basic", "password", "secret"),
        ("Request", "clientCert", "secret"),
        ("Basic", "username", "text"),
        ("Jwt", "algorithm", "choice"),
        ("Jwt", "claims", "json"),
        ("OAuth2", "extraHeaders", "pairs"),
        ("Cookie", "request", "form"),
        ("OpenSearch", "auth", "variant"),
        ("CursorPaging", "first", "value"),
        ("PagePaging", "endStatus", "list"),
        ("Sweep", "maxFraction", "number"),
        ("DataFair", "drop", "switch"),
        ("ForEach", "values", "json"),
    ],
)
def test_the_kind_of_control(form, key, kind):
    assert settings(form)[key]["kind"] == kind


def test_a_key_of_one_grant_says_so():
    assert settings("OAuth2")["refreshToken"]["onlyWith"] == {"grantType": "refresh_token"}
