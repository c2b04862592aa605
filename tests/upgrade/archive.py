"""All that a backend has stored, as a zip file, exactly as it is stored."""

import json
from base64 import b64decode, b64encode
from zipfile import ZIP_DEFLATED, ZipFile


def pack_folder(home, file):
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for path in sorted(home.rglob("*")):
            if path.is_file() and path.suffix != ".lock":
                archive.write(path, path.relative_to(home))


def unpack_folder(file, home):
    with ZipFile(file) as archive:
        archive.extractall(home)


def pack_account(account, file):
    s3, manager = account.client("s3"), account.client("secretsmanager")
    items = account.client("dynamodb").scan(TableName="table")["Items"]
    secrets = [manager.get_secret_value(SecretId=each["Name"]) for each in manager.list_secrets()["SecretList"]]
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("table.json", json.dumps(items, default=lambda data: b64encode(data).decode()))
        archive.writestr("secrets.json", json.dumps([[s["Name"], s["VersionId"], s["SecretString"]] for s in secrets]))
        for key in (each["Key"] for each in s3.list_objects_v2(Bucket="data")["Contents"]):
            archive.writestr(f"data/{key}", s3.get_object(Bucket="data", Key=key)["Body"].read())


def unpack_account(file, account):
    with ZipFile(file) as archive:
        for item in json.loads(archive.read("table.json")):
            item["doc"]["B"] = b64decode(item["doc"]["B"])
            account.client("dynamodb").put_item(TableName="table", Item=item)
        for name, version, text in json.loads(archive.read("secrets.json")):
            account.client("secretsmanager").create_secret(Name=name, ClientRequestToken=version, SecretString=text)
        for name in archive.namelist():
            if name.startswith("data/"):
                account.client("s3").put_object(Bucket="data", Key=name.removeprefix("data/"), Body=archive.read(name))
