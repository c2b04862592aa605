"""python -m tests.simulation.busy [WALKS] counts the live rows that runs remove from a list that keeps changing.

The list has about 195 rows, 10 to a page and no total. Before one call in six a row is deleted, added or edited.
"""

import random
import sys
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.engine import Engine, paged

ROWS, SIZE = 195, 10
LISTS = [("page", None), ("page", "front"), ("cursor", "front"), ("page", "anywhere"), ("cursor", "anywhere")]


class BusyList:
    def __init__(self, seed, edits_go_to):
        self.random, self.edits_go_to, self.ids = random.Random(seed), edits_go_to, count()
        self.ranks = {next(self.ids): self.random.random() for _ in range(ROWS)}

    def change(self):
        row = self.random.choice(list(self.ranks))
        if self.random.random() < 1 / 3:
            front = min(self.ranks.values()) - 1
            self.ranks[row] = {None: self.ranks[row], "front": front, "anywhere": self.random.random()}[
                self.edits_go_to
            ]
        elif self.random.random() < 0.5 + (len(self.ranks) - ROWS) / 50:
            del self.ranks[row]
        else:
            self.ranks[next(self.ids)] = (
                min(self.ranks.values()) - 1 if self.edits_go_to == "front" else self.random.random()
            )

    def answer(self, call):
        if self.random.random() < 1 / 6:
            self.change()
        rows = sorted(self.ranks, key=self.ranks.get)
        if "page" in call.query:
            rows = rows[(int(call.query["page"]) - 1) * SIZE :]
        elif call.query["cursor"]:
            rows = [row for row in rows if self.ranks[row] > float(call.query["cursor"])]
        following = repr(self.ranks[rows[SIZE - 1]]) if len(rows) > SIZE else None
        return {"results": [{"id": row} for row in rows[:SIZE]], "next": following}


def measure(folder, walks, mode, edits_go_to, seed=1):
    engine, busy, tally = Engine(folder), BusyList(seed, edits_go_to), Counter()
    engine.api.answer = busy.answer
    for _ in range(walks):
        report = engine.run(paged(mode))
        engine.clock.sleep(7200)
        removed = [int(row) for op, row in engine.changes() if op == "removed"] if report.removed else []
        tally.update(calls=report.calls, removed=len(removed), live=sum(row in busy.ranks for row in removed))
        tally[report.status] += 1
    return tally


def main(walks=600):
    for mode, edits_go_to in LISTS:
        with TemporaryDirectory() as folder:
            tally = measure(Path(folder), walks, mode, edits_go_to)
        print(f"{mode} paging, edited rows go to {edits_go_to}: {dict(tally)}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
