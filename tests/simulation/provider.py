"""An API that changes and misbehaves, and keeps its own account of the calls it saw and the rows it hid."""

import json
from collections import Counter, defaultdict
from hashlib import sha256
from urllib.parse import parse_qsl, quote

from pagewalk.errors import CallFailed
from pagewalk.expressions.dates import iso
from tests.support.api import Answer

SECRET = "SECRET"  # in every key and token, in every encoding
KEY = f"key/{SECRET}+1"
SIZE = 8
RESULT_CAP = 12  # of a window
DAY = 86400
FAULTS = ["429", "long 429", "503", "403", "dropped", "cut", "error", "blank", "empty", "short", "no next", "expire"]


class Trail:
    """What one walk has been served: for each position that it asked for, each reply's ids and whether it led on."""

    def __init__(self, rows, change, span):
        self.change, self.span = change, span  # the last change when it began, and what its windows must cover
        self.rows_at_start = {row["id"] for row in rows}
        self.readings = defaultdict(list)
        self.ranks = {}  # of each row, as it was first served
        self.windows = set()  # those whose end it was shown

    def note(self, position, served, leads_on):
        self.readings[position].append(([row["id"] for row in served], leads_on))
        for row in served:
            self.ranks.setdefault(row["id"], row["rank"])

    def denials(self, row):
        """One if it reached an end without the row, and one more if the page before the row's place read so twice.

        A worker that dies loses replies, so the walk may have taken any one of those to a position.
        """
        pages = list(self.readings.values())
        ended = any(not leads_on for readings in pages for _, leads_on in readings)
        served = any(all(row["id"] in ids for ids, _ in readings) for readings in pages)
        if row["id"] not in self.rows_at_start or served or not ended:
            return 0
        if self.windows:  # no window has a second look
            return int(self.covers_the_range())
        ahead = [other for other, rank in self.ranks.items() if rank < row["rank"] and other != row["id"]]
        before = max(ahead, key=self.ranks.get, default=None)
        twice = (ids for readings in pages for ids, leads_on in readings if readings.count((ids, leads_on)) > 1)
        return 1 + any(ids[-1:] == [before] for ids in twice)

    def covers_the_range(self):
        reached, wanted = self.span
        for start, end in sorted(self.windows):
            reached = max(reached, end) if start <= reached else reached
        return reached >= wanted


class Provider:
    def __init__(self, random, clock, mode, totals, lists):
        self.random, self.clock, self.mode, self.totals = random, clock, mode, totals
        self.fault_rate = self.churn_rate = 0  # for each call
        self.cap = random.choice([SIZE, SIZE, 5])
        self.next_id = 0
        self.lists = {name: [] for name in lists}
        self.calls = Counter()  # by day
        self.trails = {}  # by list, and by the instant that its walk sends
        self.edits_go_to = random.choice([None, "front", "back"])  # as in a list that is sorted by the time of change
        self.tokens = {}
        self.refresh_tokens = [f"refresh-{SECRET}-0"]
        self.cursor_age = 0  # and that of sync tokens
        self.change, self.changed = 0, {}  # a count, and by id the change that last touched each row
        self.tombstones = {name: [] for name in lists}
        self.first_day = iso(clock.now() - 20 * DAY)
        for name in lists:
            for _ in range(random.randint(3, 40 // len(lists))):
                self.add(name, age=random.random() ** 2 * 20 * DAY)
        self.gives_etags, self.not_modified = self.next_id % 2 == 0, 0

    def rows(self):
        return {row["id"]: row for rows in self.lists.values() for row in rows}

    def add(self, name, age=0):
        self.next_id += 1
        row = {"id": self.next_id, "title": "new", "rank": self.random.random(), "at": iso(self.clock.now() - age)}
        self.touch(row)
        self.lists[name] = sorted([*self.lists[name], row], key=lambda row: row["rank"])

    def touch(self, row):
        self.change += 1
        self.changed[row["id"]] = self.change

    def churn(self):
        name = self.random.choice(list(self.lists))
        rows, what = self.lists[name], self.random.choice(["add", "edit", "delete"])
        if what == "add":
            self.add(name)
        elif what == "edit":
            row = self.random.choice(rows)
            row.update(title=f"edit {self.random.random()}", at=iso(self.clock.now()))
            step = 1 + self.change / 1e6  # never to a tombstone's rank, since a cursor would skip one of the two
            row["rank"] = {None: row["rank"], "front": rows[0]["rank"] - step, "back": rows[-1]["rank"] + step}[
                self.edits_go_to
            ]
            rows.sort(key=lambda row: row["rank"])
            self.touch(row)
        elif len(rows) > 1:
            rows.remove(row := self.random.choice(rows))
            self.tombstones[name].append({"id": row["id"], "rank": row["rank"], "gone": True})
            self.touch(row)

    def may_be_removed(self, row_id):
        """Gone, or denied twice: by two walks, or by a walk and a second look."""
        row = self.rows().get(row_id)
        return row is None or sum(trail.denials(row) for trail in self.trails.values()) >= 2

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

    def count(self):
        self.calls[self.clock.now() // 86400] += 1

    def answer(self, call):
        self.clock.sleep(self.random.choice([0.2, 1, 3]))
        if call.query.get("key") != KEY and self.tokens.get(call.headers.get("Authorization"), 0) < self.clock.now():
            return Answer({"error": "expired", "headers": dict(call.headers)}, 401)
        fault = self.random.random() < self.fault_rate and self.random.choice(FAULTS)
        if self.random.random() < self.churn_rate:
            self.churn()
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
            case "expire":
                self.cursor_age += 1
        return self.page(call, fault)

    def page(self, call, fault):
        name, query = call.path.strip("/"), call.query
        rows = [row for row in self.lists[name] if row["at"] >= query.get("since", "")]
        if window := "from" in query and (query["from"], query["to"]):
            rows = [row for row in rows if window[0] <= row["at"] < window[1]]
        if "sync" in query:
            age, change, key = query["sync"].split(" ")
            if int(age) != self.cursor_age or key != query.get("key", ""):
                return Answer({"error": "sync token expired"}, 410)
            rows = [row for row in rows + self.tombstones[name] if self.changed[row["id"]] > int(change)]
            rows.sort(key=lambda row: row["rank"])
        if cursor := query.get("cursor"):
            age, rank = json.loads(cursor)
            if age != self.cursor_age:
                return Answer({"error": "cursor expired"}, 410)
            start = sum(row["rank"] <= rank for row in rows)
        else:
            start = int(query.get("offset") or (int(query.get("page", 1)) - 1) * self.cap)
        size = 3 if fault == "short" and self.mode != "page" else self.cap
        served = [] if fault in ("blank", "empty") else rows[: RESULT_CAP if window else None][start : start + size]
        has_next = bool(served) and start + len(served) < len(rows) and fault != "no next"
        leads_on = has_next if self.mode in ("cursor", "link") else len(served) == self.cap < len(rows) - start
        walk = query.get("walk") or call.headers["X-Walk"]
        span = self.first_day, iso(int(walk) / 1000)
        new_trail = Trail(self.lists[name] if window else rows, self.change, span)
        trail = self.trails.setdefault((name, walk, query.get("sync")), new_trail)
        trail.note((window, cursor or start), served, leads_on)
        trail.windows |= {window} if window and not leads_on else set()
        if fault == "blank":
            return Answer(b"", 204)
        reply = {"results": served, "total": len(rows)}
        if start + len(served) >= len(rows):
            reply["syncToken"] = f"{self.cursor_age} {trail.change} {query.get('key', '')}"
        if has_next:
            reply["next"] = json.dumps([self.cursor_age, served[-1]["rank"]])
            echoed = "".join(f"&{name}={quote(query[name], safe='')}" for name in query if name != "cursor")
            reply["link"] = f"?cursor={quote(reply['next'])}{echoed}"
        return self.with_etag(call, reply) if self.gives_etags else reply

    def with_etag(self, call, reply):
        etag = f'"{sha256(json.dumps(reply).encode()).hexdigest()}"'
        if call.headers.get("If-None-Match") != etag:
            return Answer(reply, headers={"ETag": etag})
        self.not_modified += 1
        return Answer(status=304)
