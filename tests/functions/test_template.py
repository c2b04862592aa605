"""What AWS asks of the template and of the deploying page, and neither the linter nor the emulator checks."""

import re
import shlex
import tomllib
from itertools import permutations

import pytest
from botocore.exceptions import ClientError

from tests.support.aws import ROOT, template

NEW_ACCOUNT_CONCURRENCY = 10


def resources(kind):
    return [each["Properties"] for each in template()["Resources"].values() if each["Type"] == kind]


def setting(value, which="Default"):
    return template()["Parameters"][value["Ref"]][which] if isinstance(value, dict) else value


def memories(**given):
    def value(of):
        match of:
            case {"Ref": name}:
                return given.get(name, setting(of))
            case {"If": [condition, then, otherwise]}:
                return value(then if value(template()["Conditions"][condition]) else otherwise)
            case {"Not": [condition]}:
                return not value(condition)
            case {"Equals": [one, other]}:
                return value(one) == value(other)
        return of

    return [value(function["MemorySize"]) for function in resources("AWS::Serverless::Function")]


def test_busy_queues_leave_a_new_account_room_for_api_and_tick():
    functions = resources("AWS::Serverless::Function")
    queues = [event for function in functions for event in function["Events"].values() if event["Type"] == "SQS"]
    busy = sum(setting(queue["Properties"]["ScalingConfig"]["MaximumConcurrency"]) for queue in queues)
    assert busy + 2 <= NEW_ACCOUNT_CONCURRENCY
    assert not any("ReservedConcurrentExecutions" in function for function in functions)  # it has none to reserve


@pytest.mark.parametrize(("which", "quota"), [("Default", 3008), ("MinValue", 512)])
def test_the_functions_fit_a_new_accounts_memory(which, quota):
    assert max(memories(FunctionMemory=setting({"Ref": "FunctionMemory"}, which))) <= quota


@pytest.mark.parametrize(
    ("given", "small", "large"),
    [
        ({}, 1769, 3008),
        ({"FunctionMemory": 1024}, 1024, 1024),
        ({"FunctionMemory": 6016, "HarvestMemory": 900}, 900, 6016),
    ],
)
def test_only_tick_and_the_small_harvest_function_have_less_than_the_functions_memory(given, small, large):
    assert memories(**given) == [large, 512, small, large, large, large]


def test_the_layer_has_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"VERSION := {version}\n" in (ROOT / "layers/core/Makefile").read_text()


def test_no_two_lifecycle_rules_for_one_action_overlap():
    for bucket in resources("AWS::S3::Bucket"):
        for one, other in permutations(bucket["LifecycleConfiguration"]["Rules"], 2):
            same_action = one.keys() & other.keys() - {"Status", "Prefix"}
            assert not (same_action and one.get("Prefix", "").startswith(other.get("Prefix", ""))), (one, other)


def test_all_that_is_put_in_the_inbox_expires_in_every_version():
    rules = template()["Resources"]["InboxBucket"]["Properties"]["LifecycleConfiguration"]["Rules"]
    days = {rule.get("Prefix"): rule["ExpirationInDays"] for rule in rules if "NoncurrentVersionExpiration" in rule}
    assert days == {"files/": 14, "results/": 14, "provisioning/": 1}


@pytest.mark.parametrize("bucket", ["inbox", "data"])
def test_the_deploying_pages_command_lets_a_bucket_be_deleted(stack, monkeypatch, bucket):
    s3 = stack.account.client("s3")
    for key in ("results/removed", "results/kept", "results/kept"):
        s3.put_object(Bucket=bucket, Key=key)
    s3.delete_object(Bucket=bucket, Key="results/removed")
    with pytest.raises(ClientError, match="BucketNotEmpty"):
        s3.delete_bucket(Bucket=bucket)
    [command] = re.findall(r"^python -c .*", (ROOT / "docs/deploying.md").read_text(), re.MULTILINE)
    monkeypatch.setattr("sys.argv", ["-c", bucket])
    exec(shlex.split(command)[2], {})
    s3.delete_bucket(Bucket=bucket)
    assert bucket not in [each["Name"] for each in s3.list_buckets()["Buckets"]]
