import json
import tracemalloc
from decimal import Decimal
from pathlib import Path

import pytest

from pagewalk.errors import Refused
from pagewalk.formats import jsonl
from pagewalk.formats.base import CutOff
from pagewalk.formats.jsonl import Jsonl
from pagewalk.run import upload as uploading
from tests.support.api import Answer, numbered
from tests.support.files import gzipped

LINES = b'{"id": 1}\n{"id": 2}\n'
FILES = {"name": "s", "file": True, "id": "id"}


@pytest.fixture(params=[1, 7, 2**18])
def read(request, monkeypatch):
    monkeypatch.setattr(jsonl, "SLICE", request.param)
    return Jsonl().read


@pytest.mark.parametrize(
    ("body", "values"),
    [
        (b"", []),
        (b'{"a": 1}', [{"a": 1}]),
        (b"[1, 2]\n", [[1, 2]]),
        (b"1\r\n\r\n  \n2\r3", [1, 2, 3]),
        (b"\xef\xbb\xbf1\n\xef\xbb\xbf\n\xef\xbb\xbf2\n", [1, 2]),
        ('"a\u2028b\x85"\n'.encode(), ["a\u2028b\x85"]),
        (b"0.5\n12345678901234567.89\n1e999\n", [0.5, Decimal("12345678901234567.89"), Decimal("1e999")]),
        (b'123456789012345678901234567890\n"\\ud83d"', [123456789012345678901234567890, "\ufffd"]),
    ],
)
def test_what_a_body_reads_as(read, body, values):
    assert repr(read(body)) == repr(values)


@pytest.mark.parametrize("line", [b"nope", b"1, 2", b"[1", b'{"a": 1}{"a": 2}', b'"caf\xe9 noir"', b"[" * 300])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_bad_line_is_named(read, line, end):
    with pytest.raises(ValueError, match="line 4 ") as caught:
        read(end.join([b"{}", b"", b"{}", line, b"2]"]))
    assert not isinstance(caught.value, CutOff) and "line 1" not in str(caught.value)


def test_every_cut_within_a_line_is_recognised(read):
    line = '{"a": [1.5, -2e3, true, "é \\u00e9"]}'.encode()
    for end in range(1, len(line)):
        with pytest.raises(CutOff, match="line 3"):
            read(LINES + line[:end])


def test_reading_takes_little_more_memory_than_the_values():
    body = (json.dumps({"id": 1, "text": "x" * 200}).encode() + b"\n") * 50_000
    tracemalloc.start()
    values = Jsonl().read(body)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(values) == 50_000 and peak - kept < len(body) / 5


@pytest.mark.parametrize(
    ("name", "data", "keys"),
    [
        ("a.jsonl", LINES, {}),
        ("A.NDJSON.GZ", gzipped(LINES[:10]) + gzipped(LINES[10:]), {}),
        ("a.jsonl", LINES.decode().encode("utf-16"), {}),
        ("a.jsonl", b'[{"id": 1}, {"id": 2}]\n', {}),
        ("a.json", LINES, {"format": "JSONL"}),
        ("a.json.gz", gzipped(b"[{id: 1}, {id: 2}]"), {}),
        ("a.json", b')]}\'\n[{"id": 1}, {"id": 2}]', {}),
    ],
)
def test_uploads(engine, name, data, keys):
    uploading.upload(engine.backend, engine.save(FILES | keys), name, data)
    assert engine.ids() == [1, 2]


def test_only_an_empty_list_empties_a_files_rows(engine):
    source = engine.save(FILES)
    uploading.upload(engine.backend, source, "a.jsonl", LINES)
    with pytest.raises(Refused, match=r"a\.jsonl is empty.*send \[\]"):
        uploading.upload(engine.backend, source, "a.jsonl", b"\n")
    assert uploading.upload(engine.backend, source, "a.jsonl", b"[]\n").removed == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (LINES + b"{oops}\n", "line 3 is not valid JSON"),
        (b"# exported\n" + LINES, "line 1 is a comment"),
        (json.dumps(numbered(2), indent=1).encode(), "Name it .json"),
        (json.dumps({"id": 1}, indent=1).encode() * 2, "one on each, as jq -c writes"),
        (LINES + b'{"error": "timed out"}\n', "ends with an error.*timed out"),
        (b"PK\x03\x04\x14\x00\xff", "is in the zip format"),
        (LINES + b'{"id": ', "cut off in line 3"),
        (gzipped(LINES)[:-9], "gzip file that was cut off"),
        (gzipped(LINES)[:-8] + bytes(8), "damaged gzip file"),
        (gzipped(json.dumps(numbered(100)).encode()), "over the limit of 2 KB once it is inflated"),
    ],
)
def test_a_bad_upload_is_refused_whole(engine, monkeypatch, data, cause):
    monkeypatch.setattr(uploading, "MAX_FILE", 2048)
    with pytest.raises(Refused, match=f"^a.jsonl .*{cause}"):
        uploading.upload(engine.backend, engine.save(FILES), "a.jsonl", data)
    assert engine.ids() == []


def test_lines_that_are_named_json_get_advice(engine):
    with pytest.raises(Refused, match=r'name it \.jsonl, or set "format": "jsonl"'):
        uploading.upload(engine.backend, engine.save(FILES), "a.json", LINES)


def test_the_example_reads_a_gzipped_export(engine):
    engine.api.answer = lambda call: Answer(gzipped(b'{"sku": 1}\n{"sku": 2}\n'))
    engine.run(json.loads((Path(__file__).parents[2] / "examples/json-lines.json").read_text()))
    assert engine.ids("catalog") == [1, 2]
