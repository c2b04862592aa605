"""An API that changes and misbehaves, and keeps its own account of the calls it saw and the rows it hid."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote

from pagewalk.errors import CallFailed
from pagewalk.expressions.dates import iso
from tests.support.api import Answer

SECRET = "SECRET"  # in every key and token, in every encoding
KEY = f"key/{SECRET}+1"
SIZE = 8


@dataclass
class Trail:
    """What one walk has been served."""

    run: int
    pages: dict = field(default_factory=dict)  # by where they start
    insertion: bool = False


class Provider:
    def __init__(self, random, clock, mode, totals, lists):
        self.random, self.clock, self.mode, self.totals = random, clock, mode, totals
        self.fault_rate = 0
        self.cap = random.choice([SIZE, SIZE, 5])
        self.next_id = 0
        self.lists = {name: [] for name in lists}
        self.calls = Counter()  # by day
        self.trails = {}
        self.published = set()  # the ids in the dataset
        self.hidings = defaultdict(dict)  # row id -> the walk's first run -> whether that alone excuses its removal
        self.tokens = {}
        self.refresh_tokens = [f"refresh-{SECRET}-0"]
        self.cursor_age = 0
        for name in lists:
            for _ in range(random.randint(3, 40 // len(lists))):
                self.add(name)

    def rows(self):
        return {row["id"]: row for rows in self.lists.values() for row in rows}

    def add(self, name):
        self.next_id += 1
        row = {"id": self.next_id, "title": "new", "rank": self.random.random(), "at": iso(self.clock.now())}
        self.lists[name] = sorted([*self.lists[name], row], key=lambda row: row["rank"])
        if name in self.trails:
            self.trails[name].insertion = True

    def churn(self):
        name = self.random.choice(list(self.lists))
        rows, what = self.lists[name], self.random.choice(["add", "edit", "delete"])
        if what == "add":
            self.add(name)
        elif what == "edit":
            self.random.choice(rows).update(title=f"edit {self.random.random()}", at=iso(self.clock.now()))
        elif len(rows) > 1:
            rows.remove(self.random.choice(rows))

    def may_be_removed(self, row_id):
        """Gone, or hidden in one of the ways that docs/runs.md says cannot be told from a deletion."""
        hidings = self.hidings[row_id]
        return row_id not in self.rows() or len(hidings) > 1 or any(hidings.values())

    def issue_token(self, call):
        """A refresh token stays good until its successor is used, as most providers allow."""
        given = dict(parse_qsl(call.body.decode()))["refresh_token"]
        if given not in self.refresh_tokens:
            return Answer({"error": "invalid_grant", "token": given}, 400)
        serial = len(self.tokens) + 1
        self.refresh_tokens = [*self.refresh_tokens[self.refresh_tokens.index(given) :], f"refresh-{SECRET}-{serial}"]
        self.tokens[f"Bearer access-{SECRET}-{serial}"] = self.clock.now() + 300
        return {
            "access_token": f"access-{SECRET}-{serial}",
            "refresh_token": self.refresh_tokens[-1],
            "expires_in": 3600,
        }

    def answer(self, call, run):
        """`run` is the number of the run that the call is for, or None if nothing will come of it."""
        self.calls[self.clock.now() // 86400] += 1
        self.clock.sleep(self.random.choice([0.2, 1, 3]))
        if call.query.get("key") != KEY and self.tokens.get(call.headers.get("Authorization"), 0) < self.clock.now():
            return Answer({"error": "expired", "headers": dict(call.headers)}, 401)
        fault = self.random.random() < self.fault_rate and self.random.choice(
            ["429", "long 429", "503", "403", "dropped", "cut", "error", "blank", "empty", "short", "churn", "expire"]
        )
        echo = {"error": f"no: {call.target} {dict(call.headers)}"}
        match fault:
            case "429" | "long 429":
                return Answer(echo, 429, {"Retry-After": 1 if fault == "429" else 200})
            case "503" | "403":
                return Answer(echo, int(fault))
            case "error":
                return echo
            case "dropped":
                raise CallFailed("The connection was dropped.", passing=True)
            case "cut":
                return Answer(b'{"results": [{"id": 1, "ti')
            case "churn":
                self.churn()
            case "expire":
                self.cursor_age += 1
        return self.page(call, run, fault)

    def page(self, call, run, fault):
        name, query = call.path.strip("/"), call.query
        rows = [row for row in self.lists[name] if row["at"] >= query.get("since", "")]
        if cursor := query.get("cursor"):
            age, rank = json.loads(cursor)
            if age != self.cursor_age:
                return Answer({"error": "cursor expired"}, 410)
            start = sum(row["rank"] <= rank for row in rows)
        else:
            start = int(query.get("offset") or (int(query.get("page", 1)) - 1) * self.cap)
        size = 3 if fault == "short" and self.mode != "page" else self.cap
        served = [] if fault in ("blank", "empty") else rows[start : start + size]
        if run:
            self.account(name, run, rows, start, served, fault, first=not (start or cursor))
        if fault == "blank":
            return Answer(b"", 204)
        reply = {"results": served, "total": len(rows)}
        if served and start + len(served) < len(rows):
            reply["next"] = json.dumps([self.cursor_age, served[-1]["rank"]])
            echoed = "".join(f"&{name}={quote(query[name], safe='')}" for name in ("key", "since") if name in query)
            reply["link"] = f"?cursor={quote(reply['next'])}{echoed}"
        return reply

    def account(self, name, run, rows, start, served, fault, first):
        if first or name not in self.trails:
            self.trails[name] = Trail(run)
        trail = self.trails[name]
        earlier = [ids for at, ids in sorted(trail.pages.items()) if at < start]
        trail.pages[start] = [row["id"] for row in served]
        if self.mode in ("page", "offset"):
            unseen_by_total = not self.totals or trail.insertion
            for row in rows[:start]:
                if not any(row["id"] in ids for ids in earlier):
                    self.hidings[row["id"]][trail.run] = unseen_by_total and trail.run == run
        if not served:
            lengths = [len(ids) for ids in earlier if ids]
            at_stake = sum(row["id"] in self.published for row in rows[start:])
            looks_final = bool(lengths) and (at_stake <= max(lengths) or lengths[-1] < max(lengths))
            for row in rows[start:]:
                self.hidings[row["id"]][trail.run] = fault == "empty" and looks_final and not self.totals
