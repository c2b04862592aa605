"""Sources in every state, with records that look real, for the screenshots."""

import time
from random import Random
from threading import Event

from tests.support.api import Answer

TITLES = ["Data engineer", "Nurse", "Site manager", "Payroll analyst", "Line cook", "Backend developer", "Electrician"]
LEVELS = ["", "Senior ", "Junior ", "Lead "]
COMPANIES = ["Northwind", "Fabrikam", "Contoso Health", "Tailspin", "Woodgrove Bank", "Fourth Coffee", "Litware"]
CITIES = ["São Paulo", "São Paulo", "São Paulo", "Rio de Janeiro", "Rio de Janeiro", "Curitiba", "Recife", "Remote"]
FIELDS = [
    {"name": "title", "type": "TEXT", "role": "TITLE", "mandatory": True},
    {"name": "company", "path": "company.name", "facet": True},
    {"name": "city", "facet": True},
    {"name": "salary", "type": "LONG"},
    {"name": "posted", "type": "DATE"},
]


def job(number):
    random = Random(number)
    return {
        "id": 4_810_000 + number,
        "title": (random.choice(LEVELS) + random.choice(TITLES)).capitalize(),
        "company": {"name": random.choice(COMPANIES)},
        "city": random.choice(CITIES),
        "salary": random.randrange(3000, 19000, 250),
        "posted": f"2026-03-{random.randint(1, 28):02}T{random.randint(8, 18):02}:00:00Z",
    }


class Showcase:
    def __init__(self, server, serve):
        self.server = server
        self.lists = {"/v1/jobs": [job(n) for n in range(1200)]}
        self.released = Event()
        self.url = serve(self.answer).url
        index = {"type": "opensearch", "url": f"{self.url}/search", "index": "courses"}
        daily = {"cron": "0 6 * * 1-5", "timezone": "America/Sao_Paulo"}

        self.jobs = self.add("jobs", "Openings from the partner job board", {"callsPerDay": 250}, schedule=daily)
        for day in range(8):
            self.server.run(self.jobs)
            self.age(self.lists["/v1/jobs"], day)
        self.server.run(self.jobs)

        self.lists["/v1/products"] = [job(n) for n in range(640)]
        self.held = self.add("products", "The shop's catalogue", {"callsPerMonth": 2500})
        self.server.run(self.held)
        del self.lists["/v1/products"][130:]
        self.server.run(self.held)

        self.lists["/v1/courses"] = [job(n) for n in range(385)]
        self.lagging = self.add("courses", "Postgraduate courses", {}, destinations=[index], enabled=False)
        self.server.run(self.lagging)

        self.failed = self.add("tenders", "Public tenders, by agency", {})
        self.server.run(self.failed)

        windows = {"from": "P90D", "step": "P1D"}
        request = {"url": f"{self.url}/v1/filings?from={{window.start}}&to={{window.end}}"}
        filings = {"request": request, "windows": windows, "budget": {"callsPerDay": 25}, "id": "id"}
        self.backfill = server.add("filings", filings, description="Company filings", schedule={"cron": "0 3 * * *"})
        self.server.run(self.backfill)
        self.files = self.server.add("price-lists", {"file": True}, description="Supplier price lists")

        self.lists["/v1/permits"] = [job(n) for n in range(900)]
        self.running = self.add("permits", "Building permits", {"callsPerWeek": 40})
        self.server.call("POST", f"/{self.running}/indexAll")

    def add(self, name, description, budget, **members):
        manifest = {
            "request": {
                "url": f"{self.url}/v1/{name}",
                "params": {"page": "{page}", "per_page": "{size}", "country": {"value": "br", "description": "Market"}},
            },
            "auth": {"type": "bearer", "token": "{secret:token}"},
            "paging": {"mode": "page", "size": 100, "totalPath": "count"},
            "budget": budget,
            "records": "results",
            "id": "id",
            "fields": FIELDS,
        }
        return self.server.add(name, manifest, description=description, jsonApiSecrets={"token": "s3cr3t"}, **members)

    def age(self, jobs, day):
        random = Random(day)
        del jobs[: random.randint(2, 40)]
        for changed in random.sample(jobs, random.randint(3, 25)):
            changed["salary"] += 250
            changed["city"] = random.choice([changed["city"], "Remote"])
        jobs += [job(2000 + 100 * day + n) for n in range(random.randint(10, 70))]

    def answer(self, call):
        if call.path == "/v1/filings":
            return [{**job(n), "id": f"{call.query['from']}/{n}"} for n in range(12)]
        if call.path not in self.lists:
            return Answer({"error": "This key has expired."}, 403)
        page, records = int(call.query["page"]), self.lists[call.path]
        if call.path == "/v1/permits" and page > 3:
            # Slow enough for a checkpoint to show progress, then held so that the run stays under way.
            time.sleep(3) if page < 6 else self.released.wait(100)
        return {"count": len(records), "results": records[(page - 1) * 100 : page * 100]}
