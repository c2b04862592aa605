"""One seeded history: the real engine on the AWS backend, under faults and then in calm, with its promises checked."""

import io
import json
import random
import shutil
from collections import Counter
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from botocore.exceptions import ClientError

from pagewalk.backends.aws import open_backend, telemetry
from pagewalk.dataset import keys, ledger, sql, store, versions
from pagewalk.dataset.versions import Version
from pagewalk.delivery.loop import deliver
from pagewalk.errors import CallFailed, Conflict, NotFound
from pagewalk.run.worker import work
from pagewalk.schedule.tick import tick
from pagewalk.service import history, runs, saving
from pagewalk.sources import state
from pagewalk.sources.loading import read_source
from tests.simulation import tables
from tests.simulation.cloud import SETTINGS, WRITES, Cloud, Session, error
from tests.simulation.provider import KEY, RESULT_CAP, SECRET, SIZE, Provider
from tests.simulation.turns import Turns
from tests.support import database
from tests.support.api import Answer
from tests.support.engine import ManualClock, Scripted

FAULTY_RUNS = 3
CALM_RUNS = 60
STEPS_A_DAY = 300  # while the day's budget is spent, a tick and a worker look again every ten minutes


class Killed(BaseException):
    """No handler in the engine catches it, as none would a kill."""


class History:
    def __init__(self, seed, folder):
        random.seed(seed)  # the engine's own jitter
        self.random, self.folder, self.clock = random.Random(seed), folder, ManualClock()
        self.cloud = Cloud(self.clock, self.on_document, self.on_bytes)
        self.broken, self.crashes = [], []
        self.fault_rate, self.frozen = 0, 0
        self.invocations = count()
        self.replayed, self.places, self.index = {}, {}, {}
        self.versions, self.tasks = [], {}  # the rows of each; by run, what it does in place of walking
        self.tally = Counter()
        self.quiet = self.backend(lambda name, send: send())
        source = self.invent_source()
        self.id = saving.create(self.quiet, read_source(source)).stored.id

    def invent_source(self):
        pick = self.random.choice
        mode, totals, items = pick(["page", "offset", "cursor", "link"]), pick([True, False]), pick(["a", "a", "abc"])
        self.provider = Provider(self.random, self.clock, mode, totals, items)
        self.budget = pick([0, 0, 14, 30])
        per_run = pick([0, 0, 0, 7])
        paging = {
            "mode": mode,
            "size": SIZE,
            "resume": bool(self.budget or per_run),
            "totalPath": "total" if totals else None,
            "concurrency": pick([1, 4]),
        }
        manifest = {
            "name": "s",
            "request": {
                "url": "https://api.test/" + ("a" if items == "a" else "{item}"),
                # The instant tells walks apart. In the address, it keeps any page from being replayed.
                "params": {} if self.provider.gives_etags else {"walk": "{now:epochMillis}"},
                "headers": {"X-Walk": "{now:epochMillis}"},
            },
            "paging": paging | {"cursor": {"cursorPath": "next"}, "link": {"nextPath": "link"}}.get(mode, {}),
            "budget": {"callsPerDay": self.budget, "maxCallsPerRun": per_run, "callsPerMinute": pick([0, 0, 60, 5])},
            "records": "results",
            "id": "id",
            "fields": [{"name": "title"}, {"name": "n", "path": "id", "type": "LONG"}],
            "forEach": None if items == "a" else {"values": list(items)},
        }
        if mode != "link":
            manifest["request"]["params"][mode] = f"{{{mode}}}"
        self.choose_what_to_ask_for(manifest)
        oauth = {"type": "oauth2", "grantType": "refresh_token", "tokenUrl": "https://api.test/token", "clientId": "c"}
        manifest["auth"], secret = pick([
            ({"type": "apiKey", "name": "key", "value": "{secret:api}", "in": "query"}, KEY),
            (oauth | {"refreshToken": "{secret:api}"}, self.provider.refresh_tokens[0]),
        ])  # fmt: skip
        self.delivers, self.keeps_file = pick([True, False]), pick([True, True, False])
        return {
            "name": "s",
            "locale": "en",
            "turSNSites": ["site"],
            "schedule": {"every": "PT6H"},
            "keepHistory": pick(["P30D", "PT7H", "PT1H"]),
            "parquetFile": self.keeps_file,
            "jsonApiManifest": manifest,
            "jsonApiSecrets": {"api": secret, "turing": f"turing-{SECRET}"},
            "destinations": [{"type": "turing", "url": "https://turing.test", "key": "{secret:turing}"}]
            * self.delivers,
        }

    def choose_what_to_ask_for(self, manifest):
        style = self.random.choice(["all", "all", "all", "since", "windows", "windows since", "token"])
        params, paging = manifest["request"]["params"], manifest["paging"]
        if "since" in style:
            manifest["changes"] = {"path": "at", "fullEvery": "PT10H"}
        if style == "since":
            params["since"] = "{offset.timestamp}"
        elif style == "token":  # where no row can slip between pages, the feed alone must keep the dataset right
            params["sync"] = "{offset.token}"
            manifest["changes"] = {
                "tokenPath": "syncToken",
                "fullEvery": "PT10H" if paging["mode"] in ("page", "offset") else None,
            }
            manifest["deleted"] = {"path": "gone"}
        elif "windows" in style:
            params |= {"from": "{window.start}", "to": "{window.end}"}
            paging |= {"resultCap": RESULT_CAP, "resume": False}
            manifest["windows"] = {"from": self.provider.first_day, "step": "P200D"}
        self.tally["windows"], self.tally["tokens"] = "windows" in style, style == "token"

    def play(self):
        """Returns the promises that were broken."""
        log = io.StringIO()
        handler = telemetry.logger().registered_handler
        stream = handler.setStream(log)
        try:
            # So that a few rows make as many segments and delete files as millions do.
            with (
                redirect_stdout(log),
                patch.object(ledger, "GROUP_ROWS", 1),
                patch.object(store, "SMALLEST_DELETES", 1),
                patch.object(sql, "connect", database.connect),
            ):
                self.fault_rate = self.random.choice([0.01, 0.03, 0.06])
                self.provider.fault_rate = self.random.choice([0.03, 0.1, 0.2])
                self.provider.churn_rate = self.random.choice([0.1, 0.3, 0.6])
                self.advance(lambda now: now.runs > FAULTY_RUNS + len(self.tasks), steps=150)
                self.fault_rate = self.provider.fault_rate = self.provider.churn_rate = 0
                last = self.state().runs + CALM_RUNS
                self.advance(lambda now: self.settled(now) or now.runs > last, steps=CALM_RUNS * STEPS_A_DAY)
        finally:
            handler.setStream(stream)
        self.on_bytes(log.getvalue().encode())
        self.tally["not modified"] = self.provider.not_modified
        self.require(self.settled(self.state()), "the dataset and its copies never came to equal the API")
        self.require(not self.budget or max(self.provider.calls.values()) <= self.budget, "the budget was exceeded")
        return self.broken + self.crashes

    def advance(self, done, steps):
        for _ in range(steps):
            now = self.state()
            if done(now) or self.broken:
                return
            if self.fault_rate and now.head.version and not now.run and self.random.random() < 0.08:
                self.go_back()
            else:
                self.step(now)

    def step(self, now):
        """Goes to the next message or, if that is later, to the first tick that will find something due."""
        messages = self.cloud.messages
        messages.sort(key=lambda message: message[0])
        due = now.write().due
        tick_at = (max(due - 60, self.clock.now()) // 60 + 1) * 60
        if not messages or messages[0][0] > tick_at:
            self.clock.sleep(tick_at - self.clock.now())
            if self.fault_rate:
                self.meddle()
            return self.invoke(lambda backend, deadline: tick(backend))
        at, nudge = messages.pop(0)
        self.clock.sleep(at - self.clock.now())
        fate = self.random.random() if self.fault_rate else 1
        if fate < 0.1:
            return None
        if fate < 0.25:
            messages.append((at + self.random.choice([0, 5, 100]), nudge))
        if nudge.destination:
            return self.invoke(lambda backend, deadline: deliver(backend, self.id, nudge.destination, deadline))
        return self.invoke(lambda backend, deadline: work(backend, self.id, deadline))

    def meddle(self):
        for _ in range(self.random.choice([0, 1, 4])):
            self.provider.churn()
        if self.random.random() < 0.04:
            runs.cancel(self.quiet, self.id)

    def go_back(self):
        """Between runs. A user is refused what is no longer kept, and `forget` while a destination is behind."""
        with suppress(NotFound, Conflict):
            if self.random.random() < 0.25:
                history.forget(self.quiet, self.id)
            else:
                history.restore(self.quiet, self.id, self.random.choice(runs.reports(self.quiet, self.id)).run)

    def invoke(self, function):
        """One Lambda invocation, with its own scratch storage and its own bad luck."""
        deadline = self.clock.now() + self.random.choice([12, 60, 900])
        luck, turns = {"dead": False}, Turns(self.random)

        def around(name, send):
            if luck["dead"]:
                raise Killed
            fault = self.random.random() < self.fault_rate and self.random.choice(["kill", "error", "twice", "freeze"])
            if not fault:
                return send()
            self.tally[fault] += 1
            after = self.random.random() < 0.5
            reply = send() if after else None
            if fault == "kill":
                luck["dead"] = True
                raise Killed
            if fault == "error":
                raise error("InternalServerError")
            if fault == "freeze" and not self.frozen:
                self.freeze(deadline)
            resent = fault == "twice" and name.startswith(WRITES)  # by the SDK, after a reply was lost
            return reply if after and not resent else send()

        backend = replace(self.backend(around), transport=Scripted(lambda call: self.route(call, turns)))
        try:
            with suppress(Killed, ClientError), turns.taken():
                function(backend, deadline)
        except Exception as unforeseen:
            self.crashes.append(f"a worker raised {unforeseen!r}")
        finally:
            shutil.rmtree(backend.scratch)
            self.tally["concurrent"] |= turns.most > 1

    def freeze(self, deadline):
        """The world goes on, past this worker's lease, before it wakes."""
        self.frozen += 1
        self.clock.sleep(deadline + 10 - self.clock.now())
        self.advance(lambda now: False, steps=self.random.randint(1, 10))
        self.frozen -= 1

    def backend(self, around):
        scratch = self.folder / str(next(self.invocations))
        return open_backend(SETTINGS, Session(self.cloud, around), scratch, self.clock)

    def route(self, call, turns):
        if call.path == "/token":
            return self.provider.issue_token(call)
        if call.path == "/api/sn/import":
            return self.turing(call)
        self.provider.count()
        turns.pause()
        return self.provider.answer(call)

    def turing(self, call):
        fault = self.random.random() < self.provider.fault_rate and self.random.choice(["down", "no reply"])
        if fault == "down":
            return Answer({"error": f"down for {call.headers['Key']}"}, 503)
        for item in call.json["turingDocuments"]:
            attributes = item["attributes"]
            if item["turSNJobAction"] == "CREATE":
                self.index[attributes["id"]] = attributes["title"]
            elif item["turSNJobAction"] == "DELETE":
                self.index.pop(attributes["id"], None)
        if fault:
            raise CallFailed("The connection was dropped.", passing=True)
        return True

    def state(self):
        return state.load(self.quiet.table, self.id)

    def settled(self, now):
        wanted = {row["id"]: row["title"] for row in self.provider.rows().values()}
        if now.run or now.lease or now.chores_at or now.deliveries_due():
            return False
        if wanted != {row["n"]: row["title"] for row in self.replayed.values()}:
            return False
        copies = {key: row["title"] for key, row in self.replayed.items()}
        self.check_files()
        self.require(
            not self.delivers or self.index == copies, "a destination that is current differs from the dataset"
        )
        announced = {json.loads(event)["run"] for event in self.cloud.events}
        self.require(len(announced) == now.runs, "a run was never announced")
        return True

    def by_id(self, rows):
        self.on_bytes(str(rows).encode())
        self.require(len({row["_id"] for row in rows}) == len(rows), "a file holds an id twice")
        return {row["_id"]: row for row in rows}

    def check_files(self):
        objects, stable = self.cloud.objects, keys.current("s")
        found = self.by_id(tables.parquet(objects, stable)) if stable in objects else None
        wanted = self.replayed if self.keeps_file and self.versions else None
        given_up = found is None and self.state().file_retry_at
        self.require(found == wanted or given_up, "the stable key is not the latest version")
        for item in self.quiet.table.list(versions.group(self.id)):
            kept = versions.from_item(self.id, item)
            self.require(kept.file_keys() <= set(objects), "clean-up took a file of a version that is kept")

    def on_document(self, group, doc):
        if group == state.GROUP and (run := json.loads(doc)["run"]) and run["task"]:
            self.tasks[run["report"]["run"]] = run["task"]
        if not group.startswith("versions#") or doc == getattr(self, "published", None):
            return
        self.published, version = doc, Version.model_validate_json(doc)
        self.tally["versions"] += 1
        self.require(version.number == len(self.versions) + 1, "a published version was replaced")
        if not self.require(version.file_keys() <= set(self.cloud.objects), "a version lacks a file"):
            return
        before, self.places = self.places, tables.rows_by_place(self.cloud.objects, version)
        task = self.tasks.get(version.run)
        for op, key, new, old in tables.changes(self.cloud.objects, version, self.places, before):
            self.require(old == self.replayed.get(key) and (op == "added") == (not old), "the log does not follow on")
            if op == "removed":
                allowed = task or self.provider.may_be_removed(old["n"])
                self.require(allowed, "a row that the API still has was removed")
                self.tally["excused"] += not task and old["n"] in self.provider.rows()
                self.replayed.pop(key, None)
            else:
                self.replayed[key] = new
        data = self.by_id(self.places.values())
        self.require(len(data) == version.rows, "a version is not whole")
        self.require(data == self.replayed, "replaying the change log does not give the dataset")
        if task:
            self.tally[task["name"]] += 1
            self.require(data == self.versions[task["version"] - 1], "a restore or a rewrite gave other rows")
        self.versions.append(data)
        moved = {row["_id"] for place, row in self.places.items() if place not in before and row in before.values()}
        self.tally["compactions"] += bool(moved)

    def on_bytes(self, data):
        self.require(SECRET.encode() not in data, "a secret was written outside the secret store")

    def require(self, holds, otherwise):
        if not holds:
            self.broken.append(otherwise)
        return holds


def play(seed):
    """Here, because a spawned process cannot import a package's __main__."""
    with TemporaryDirectory() as folder:
        history = History(seed, Path(folder))
        return seed, history.play(), history.tally
