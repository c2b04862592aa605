"""A product catalogue to harvest: `python -m bench.shop` prints its URL and serves until it is ended.

/products?count=N&page=P gives 500 products of about 750 bytes. With `since` after 2020, it gives 100 that have
changed anew; with `delay`, it takes that many milliseconds. /reviews gives two reviews.
"""

import json
import time
from random import Random

from tests.support.api import Answer, Api

SIZE = 500
MARK = "9876543"  # replaced by the page's number, which makes every id and text different at almost no cost


def templates():
    random = Random(1)
    words = ["".join(random.choices("aeiouãéçbcdfglmnprstv", k=random.randint(4, 9))) for _ in range(4000)]

    def text(count):
        return " ".join(random.choices(words, k=count))

    def product(n):
        return {
            "id": int(f"{MARK}{n:03}"),
            "name": text(4),
            "about": f"{text(22)} {MARK} {text(22)}",
            "maker": {"name": text(1), "staff": random.randint(1, 5000)},
            "shelf": {"path": ["shop", *random.choices(words[:150], k=3)], "height": random.random()},
            "price": random.randint(100, 900_000) / 100,
            "in_stock": random.random() < 0.8,
            "updated": f"2025-{random.randint(1, 12):02}-{random.randint(1, 28):02}T10:{n % 60:02}:00Z",
            "tags": [{"label": label} for label in random.choices(words[:400], k=3)],
            "link": f"https://shop.example/p/{MARK}/{n}",
        }

    return [json.dumps([product(n) for n in range(SIZE)], ensure_ascii=False).encode() for _ in range(100)]


def main():
    pages = templates()

    def products(number):
        return pages[number % len(pages)].replace(MARK.encode(), b"%d" % (1_000_000 + number))

    def answer(call):
        query = call.query
        time.sleep(int(query.get("delay", 0)) / 1000)
        if call.path == "/reviews":
            return [{"id": n, "stars": 5} for n in range(2)]
        count, page = int(query["count"]), int(query["page"])
        if query.get("since", "") > "2020":
            spread = range(1, count // SIZE + 1, max(count // SIZE // 100, 1))[:100]
            changed = [json.loads(products(n).split(b', {"id"')[0] + b"]")[0] for n in spread]
            return {
                "count": len(changed),
                "products": [product | {"name": f"Renamed at {time.time()}"} for product in changed],
            }
        return Answer(b'{"count": %d, "products": %b}' % (count, products(page) if page <= count // SIZE else b"[]"))

    api = Api(answer)
    print(api.url, flush=True)
    while True:
        time.sleep(1)
        api.calls.clear()


if __name__ == "__main__":
    main()
