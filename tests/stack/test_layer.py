"""The emulator runs functions on its own interpreter, which can hide a package that the layer lacks."""

import json
import subprocess

import pytest

from tests.support.api import numbered
from tests.support.aws import sample_event
from tests.support.lambda_runtime import BUILD, RUNTIME, cold_start

pytestmark = pytest.mark.stack

LAYER = BUILD / "X86Layer/python"


def start(stack, function, event):
    code = BUILD / f"{function.title()}Function"
    started = cold_start(code, sample_event(event), stack.function_environment(function))
    assert started.ok and "ERROR" not in started.log, (started.reply, started.log)
    return started.reply


def test_api_starts(stack):
    reply = start(stack, "api", "api-list")
    assert (reply["statusCode"], type(json.loads(reply["body"]))) == (200, list)


def test_tick_starts(stack):
    assert start(stack, "tick", "tick")["overdue"] == 0


def test_harvest_starts(stack, serve):
    manifest = {"name": "jobs", "request": {"url": serve(lambda call: numbered(3)).url}}
    stack.call("POST", "", {"name": "jobs", "schedule": "manual", "jsonApiManifest": manifest})
    assert start(stack, "harvest", "harvest-direct")["source"] == "jobs"


@pytest.mark.parametrize(("function", "event"), [("deliver", "deliver-queue"), ("inbox", "inbox-provisioning")])
def test_a_queues_function_starts(stack, function, event):
    assert start(stack, function, event) == {"batchItemFailures": []}


def test_what_is_imported_lazily_is_in_the_layer_too():
    script = (
        "import duckdb, graphql, importlib, pagewalk, pkgutil\n"
        "for module in pkgutil.walk_packages(pagewalk.__path__, 'pagewalk.'):\n"
        "    if not module.name.endswith('__main__'): importlib.import_module(module.name)"
    )
    subprocess.run([RUNTIME, "-B", "-S", "-c", script], env={"PYTHONPATH": LAYER}, check=True)


@pytest.mark.parametrize(("layer", "machine"), [("ArmLayer", 183), ("X86Layer", 62)])  # ELF's aarch64 and x86-64
def test_a_layer_has_binaries_for_its_processor_only(layer, machine):
    def header(path):
        with path.open("rb") as file:
            return file.read(20)

    headers = [header(path) for path in (BUILD / layer).rglob("*") if path.is_file()]
    assert {int.from_bytes(each[18:], "little") for each in headers if each.startswith(b"\x7fELF")} == {machine}


def test_the_layer_that_cannot_be_run_here_has_the_packages_and_extensions_of_the_other():
    def contents(layer):
        folder = BUILD / layer / "python"
        extensions = {str(path.relative_to(folder)).partition(".")[0] for path in folder.rglob("*.so")}
        bundled = {name for name in extensions if name.rpartition("/")[2].startswith("lib")}
        return {path.name for path in folder.glob("*.dist-info")} | extensions - bundled

    assert contents("ArmLayer") == contents("X86Layer")


@pytest.mark.parametrize("layer", ["ArmLayer", "X86Layer"])
def test_a_layer_is_precompiled_and_within_lambdas_limit(layer):
    assert sum(file.stat().st_size for file in (BUILD / layer).rglob("*")) < 240_000_000
    header = next((BUILD / layer).glob("python/pagewalk/__pycache__/errors.*.pyc")).read_bytes()
    assert int.from_bytes(header[4:8], "little") == 1  # by hash, unchecked
