"""Posts each batch of changes to a URL."""

from typing import Literal

import orjson

from pagewalk.destinations.base import Change, Context, Destination, Sink
from pagewalk.settings.base import Word
from pagewalk.settings.secrets import Secret
from pagewalk.settings.urls import PlainUrl


class Webhook(Destination):
    type: Literal["webhook"] = "webhook"
    url: PlainUrl
    topic: Word
    signing_token: Secret

    def open(self, context: Context) -> Sink:
        return WebhookSink(context, self)

    def place(self) -> list[str]:
        return [self.topic]


class WebhookSink(Sink):
    def __init__(self, context: Context, settings: Webhook) -> None:
        self._context, self._settings = context, settings

    def send(self, changes: list[Change]) -> dict[str, str]:
        context, settings = self._context, self._settings
        headers = {"Content-Type": "application/json", "X-Token": context.fill(settings.signing_token)}
        body = orjson.dumps({"topic": settings.topic, "changes": changes})
        context.send("The webhook", "POST", settings.url, headers, body)
        return {}
