"""Files in S3. A file that was stored or fetched here is read again from the cache, with no request."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote
from uuid import uuid4

from boto3.s3.transfer import TransferConfig
from botocore.exceptions import ClientError, IncompleteReadError, ReadTimeoutError, ResponseStreamingError

from pagewalk.backends.aws.clients import Clients
from pagewalk.backends.aws.scratch import Cache
from pagewalk.backends.ports import Blob

LINK_SECONDS = 900
PART_BYTES = 64 * 1024**2  # a file up to this size costs one request
DELETE_BATCH = 1000
DOWNLOAD_ATTEMPTS = 3
OVERWRITE_ATTEMPTS = 5
OVERTAKEN = ("PreconditionFailed", "ConditionalRequestConflict")


class S3Blobs:
    def __init__(self, clients: Clients, bucket: str, cache: Cache) -> None:
        self._clients = clients
        self._bucket = bucket
        self._cache = cache
        self._transfer = TransferConfig(multipart_threshold=PART_BYTES, multipart_chunksize=PART_BYTES)

    def put(self, key: str, file: Path) -> None:
        if file.stat().st_size < PART_BYTES:
            with file.open("rb") as body:
                self._clients.s3.put_object(Bucket=self._bucket, Key=key, Body=body)
        else:
            self._clients.s3.upload_file(str(file), self._bucket, key, Config=self._transfer)
        file.replace(self._cache.file(key))

    def fetch(self, key: str) -> Path:
        file = self._cache.file(key)
        try:
            os.utime(file)  # marks it as recently used
        except FileNotFoundError:
            partial = file.with_name(uuid4().hex)
            try:
                with partial.open("wb") as target:
                    self._download(key, target)
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)
        return file

    def is_at_hand(self, key: str) -> bool:
        return self._cache.file(key).exists()

    def read(self, key: str, start: int, length: int) -> bytes:
        self._download(key, target := BytesIO(), Range=f"bytes={start}-{start + length - 1}")
        return target.getvalue()

    def _download(self, key: str, target: BinaryIO, **request: Any) -> None:
        """One request, where boto3's own download makes two. The SDK does not retry a body that breaks off."""
        s3 = self._clients.s3
        for attempt in range(1, DOWNLOAD_ATTEMPTS + 1):
            target.seek(0)
            try:
                with closing(s3.get_object(Bucket=self._bucket, Key=key, **request)["Body"]) as body:
                    target.writelines(body.iter_chunks(1024**2))
                return
            except s3.exceptions.NoSuchKey:
                raise FileNotFoundError(key) from None
            except (IncompleteReadError, ReadTimeoutError, ResponseStreamingError):
                if attempt == DOWNLOAD_ATTEMPTS:
                    raise

    def copy(self, source: str, target: str) -> None:
        s3, cached = self._clients.s3, self._cache.file(source)
        try:
            if cached.exists() and cached.stat().st_size < PART_BYTES:
                s3.copy_object(CopySource={"Bucket": self._bucket, "Key": source}, Bucket=self._bucket, Key=target)
            else:  # asks for the size first, and copies a large file in parts
                s3.copy({"Bucket": self._bucket, "Key": source}, self._bucket, target, Config=self._transfer)
        except ClientError as error:
            if error.response["Error"]["Code"] in ("404", "NoSuchKey"):
                raise FileNotFoundError(source) from None
            raise
        self._cache.file(target).unlink(missing_ok=True)

    def overwrite(self, source: str, target: str, confirm: Callable[[], object]) -> None:
        """In one request, which takes up to 5 GB."""
        s3 = self._clients.s3
        for attempt in range(1, OVERWRITE_ATTEMPTS + 1):
            found = s3.list_objects_v2(Bucket=self._bucket, Prefix=target).get("Contents", [])
            tags = [entry["ETag"] for entry in found if entry["Key"] == target]
            unchanged: dict[str, Any] = {"IfMatch": tags[0]} if tags else {"IfNoneMatch": "*"}
            confirm()
            try:
                s3.copy_object(
                    CopySource={"Bucket": self._bucket, "Key": source}, Bucket=self._bucket, Key=target, **unchanged
                )
                break
            except ClientError as error:
                if error.response["Error"]["Code"] not in OVERTAKEN or attempt == OVERWRITE_ATTEMPTS:
                    raise
        self._cache.file(target).unlink(missing_ok=True)

    def list(self, prefix: str) -> Iterator[Blob]:
        for page in self._clients.s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix):
            for entry in page.get("Contents", []):
                yield Blob(entry["Key"], entry["LastModified"].timestamp())

    def delete(self, keys: Iterable[str]) -> None:
        remaining = iter(keys)
        while batch := list(islice(remaining, DELETE_BATCH)):
            for key in batch:
                self._cache.file(key).unlink(missing_ok=True)
            reply = self._clients.s3.delete_objects(
                Bucket=self._bucket, Delete={"Objects": [{"Key": key} for key in batch], "Quiet": True}
            )
            if errors := reply.get("Errors"):  # they come with status 200
                raise OSError(f"S3 did not delete {len(errors)} files: {errors[0]['Code']}")

    def address(self, key: str) -> str:
        return f"s3://{self._bucket}/{key}"

    def link(self, key: str, filename: str) -> str:
        disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
        parameters = {"Bucket": self._bucket, "Key": key, "ResponseContentDisposition": disposition}
        return self._clients.s3.generate_presigned_url("get_object", parameters, ExpiresIn=LINK_SECONDS)
