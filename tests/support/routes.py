"""One source's routes, called in this process."""

import json

from pagewalk.api.protocol import BASE
from pagewalk.console.upstream import Call, LocalApi


class Routes:
    def __init__(self, engine, name="s"):
        self.api, self.path = LocalApi(engine.backend), f"{BASE}/{engine.state(name).id}/"

    def send(self, method, route, **query):
        """The status and the body. A parameter that is not text is sent as JSON."""
        given = {name: value for name, value in query.items() if value is not None}
        given = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
        reply = self.api.answer(Call(method, self.path + route, given, {}, b""))
        return reply.status, json.loads(reply.body)

    def get(self, route, **query):
        status, body = self.send("GET", route, **query)
        assert status == 200, (query, body)
        return body

    def pages(self, route, **query):
        found = [self.get(route, **query)]
        while found[-1]["next"]:
            found.append(self.get(route, **query, cursor=found[-1]["next"]))
        return found

    def all(self, route, member, **query):
        return [each for page in self.pages(route, **query) for each in page[member]]
