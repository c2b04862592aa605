"""The one Parquet file is the latest version, or it is absent."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pagewalk.dataset import keys, limits
from pagewalk.run import stable_file, worker
from pagewalk.service import runs
from pagewalk.sources import state
from tests.support.api import numbered
from tests.support.engine import expect, single


def publish(engine, count, **members):
    engine.api.answer = lambda call: numbered(count)
    return engine.run({"name": "s", "jsonApiManifest": single(), **members})


def rows_in_file(engine):
    file = Path(engine.backend.blobs.address("datasets/s/current/data.parquet"))
    return pq.read_table(file).num_rows if file.exists() else None


def test_it_holds_the_latest_version_and_no_earlier_copy_stays(engine):
    for count in (20, 21, 19, 22):
        publish(engine, count)
        assert rows_in_file(engine) == count
    assert len(list(engine.backend.blobs.list(keys.exports(engine.state().id)))) == 1


def test_a_source_with_no_record_has_one_with_its_columns(engine):
    engine.api.answer = lambda call: []
    expect(engine.run(single(fields=[{"name": "title"}])), status="complete", version=1, records=0)
    assert pq.read_schema(engine.backend.blobs.address(keys.current("s"))).names == ["_id", "title"]


def test_the_setting_takes_effect_with_no_run(engine):
    publish(engine, 20)
    publish(engine, 19)
    for wanted, rows in ((False, None), (True, 19)):
        worker.work(engine.backend, engine.save({"name": "s", "jsonApiManifest": single(), "parquetFile": wanted}))
        assert rows_in_file(engine) == rows
    assert engine.state().runs == 2


@pytest.mark.parametrize("cause", ["limit of", "ran out of time"])
def test_where_it_does_not_fit_the_run_publishes_and_says_what_to_set(engine, monkeypatch, cause):
    publish(engine, 20)
    with monkeypatch.context() as patch:
        if cause == "limit of":
            patch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "3008")
            patch.setattr(limits, "MAX_ONE_FILE", 10)
        else:
            deaths = stable_file.MAX_TAKEOVERS + 1
            state.change(engine.backend, engine.state().id, lambda now: setattr(now, "chore_takeovers", deaths))
        expect(report := publish(engine, 21), status="complete", added=1)
    assert cause in report.warnings[0] and "parquetFile" in report.warnings[0]
    assert runs.report(engine.backend, engine.state().id, report.run).warnings == report.warnings
    assert rows_in_file(engine) is None
    if cause != "limit of":
        assert publish(engine, 21).warnings == report.warnings
        engine.clock.sleep(stable_file.RETRY_AFTER)
    assert (publish(engine, 21).warnings, rows_in_file(engine)) == ([], 21)
