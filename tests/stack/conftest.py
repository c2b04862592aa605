import pytest

from tests.support.ministack import Stack, ministack


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with ministack(tmp_path_factory.mktemp("ministack")) as environment:
        sizes = "HarvestTimeout=30 FunctionMemory=1024 HarvestMemory=768 MaxHarvests=5"
        yield Stack(environment, "dev", f"AllowedRanges=127.0.0.0/8 {sizes}")
