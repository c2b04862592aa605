"""What holds for every destination, whatever its sink does."""

import logging

from pagewalk.destinations.turing import Turing, TuringSink
from pagewalk.settings.base import Model
from pagewalk.settings.urls import PlainUrl
from pagewalk.sources.loading import read_source
from tests.support.api import Answer, numbered
from tests.support.engine import single


def test_a_sink_cannot_call_an_origin_that_its_settings_do_not_name(world, turing, serve, monkeypatch):
    stranger = serve(lambda call: {})
    monkeypatch.setattr(TuringSink, "send", lambda sink, changes: sink._context.call("It", "GET", stranger.url, {}))
    assert "which none of its settings names" in world.run(numbered(1))["error"]
    assert not stranger.calls


def test_warnings_beyond_the_limit_are_counted(world, turing, monkeypatch):
    monkeypatch.setattr(TuringSink, "begin", lambda sink, _: [sink._context.warn(str(n % 7)) for n in range(9)])
    assert world.run(numbered(1))["warnings"] == ["0", "1", "2", "3", "And 3 more warnings."]


def test_free_text_that_looks_like_a_broken_placeholder_stays_text():
    fair = {
        "type": "dataFair",
        "url": "https://a.example",
        "key": "{secret:k}",
        "dataset": {"title": "{now:'} {item.[} {secret:z}"},
    }
    assert read_source({"name": "s", "jsonApiManifest": single(), "destinations": [fair]}).source.needed_secrets() == {
        "k"
    }


def test_a_url_declares_an_origin_wherever_it_stands():
    class Door(Model):
        address: PlainUrl | None = None
        title: str = "https://title.example"

    class Nested(Turing):
        doors: tuple[Door, ...]

    settings = Nested(url="https://a.example/x", key="{secret:k}", doors=[{"address": "https://b.example:8/"}, {}])
    assert settings.origins() == {"https://a.example", "https://b.example:8"}


def test_a_delivery_logs_its_calls_masked_and_a_failed_body_cut_short(world, turing, caplog):
    caplog.set_level(logging.DEBUG, "pagewalk.calls")
    turing.refuses = lambda item: Answer({}, 500)
    world.run(numbered(400))
    sent = turing.api.calls[0]
    entry = next(each for each in caplog.messages if turing.api.url in each)
    assert " -> 500 " in entry and entry.endswith("…") and len(entry) < 5000 < len(sent.body)
    assert "Key: (secret:" in entry and sent.headers["Key"] not in entry
