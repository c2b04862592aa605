"""Which sources share a login, when one command runs several in turn."""

import json
from collections.abc import Mapping

from pagewalk.auth.base import Auth
from pagewalk.auth.rotation import Grant
from pagewalk.auth.tokens import Session
from pagewalk.expressions.placeholders import secret_names
from pagewalk.settings.request import Request
from pagewalk.settings.urls import origin_of_template


class SharedLogins:
    """For sources that run one after another, never at once. It lives in memory, for one command."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}

    def session(self, auth: Auth, api: Request, secrets: Mapping[str, str], grant: Grant | None) -> Session:
        """The same one only for the same login, whose token goes to the same origin by the same way."""
        way = [origin_of_template(api.url), api.proxy, api.verify_tls, api.client_cert, api.ca_cert]
        used = secret_names([way, [template for _, template in auth.templates()]])
        values = {name: secrets.get(name) for name in used}
        key = json.dumps([auth.model_dump(), way, values, grant], sort_keys=True, default=str)
        return self._sessions.setdefault(key, Session())
