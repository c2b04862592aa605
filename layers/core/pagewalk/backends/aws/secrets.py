"""Secrets Manager. Pagewalk's own secrets are STACK.source/ID and the user's are STACK/ANYTHING.

A stack's name holds no dot or slash, so no secret of the user's can be one of Pagewalk's, in this stack or another.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from botocore.exceptions import ClientError

from pagewalk.backends.aws.clients import Clients
from pagewalk.clock import Clock
from pagewalk.errors import Conflict, PagewalkError, Problem, Refused
from pagewalk.settings.secrets import read_secrets

MAX_BYTES = 65536
WAITS = (0.1, 0.4, 1.5)  # for a new secret or version to become visible
WAITS_TO_WRITE = (*WAITS, 3, 5, 5, 0)  # also for a deletion, which ends a while after it is answered
GONE = {"ResourceNotFoundException", "InvalidRequestException"}  # the second while a secret is being deleted
UNREADABLE = {*GONE, "AccessDeniedException", "AccessDenied", "DecryptionFailure", "ValidationException"}


class ManagedSecrets:
    def __init__(self, clients: Clients, stack: str, clock: Clock) -> None:
        self._clients = clients
        self._own = f"{stack}.source/"
        self._users = f"{stack}/"
        self._clock = clock

    def put(self, name: str, values: Mapping[str, str]) -> str:
        text = json.dumps(dict(values), ensure_ascii=False, separators=(",", ":"))
        if len(text.encode()) > MAX_BYTES:
            raise Refused("A source's secrets may take 64 KB in all.")
        # boto3 gives each request a token, which makes one that it sends twice harmless.
        client, secret = self._clients.secrets, self._own + name
        for wait in WAITS_TO_WRITE:
            try:
                with suppress(client.exceptions.ResourceNotFoundException):
                    return client.put_secret_value(SecretId=secret, SecretString=text)["VersionId"]
                return client.create_secret(Name=secret, SecretString=text)["VersionId"]
            except (client.exceptions.ResourceExistsException, client.exceptions.InvalidRequestException):
                self._clock.sleep(wait)
            except client.exceptions.LimitExceededException:
                raise PagewalkError(
                    "Secrets Manager refused another version of this source's secrets: it keeps about 100 a day. "
                    "Give a source new secrets at most every 15 minutes."
                ) from None
        raise Conflict("Secrets Manager is still creating or deleting this source's secrets. Try again in a minute.")

    def get(self, name: str, version: str | None = None) -> dict[str, str]:
        text = self._read(name, version)
        for wait in WAITS if version else ():
            if text is not None:
                break
            self._clock.sleep(wait)
            text = self._read(name, version)
        return dict(json.loads(text)) if text else {}

    def _read(self, name: str, version: str | None) -> str | None:
        client, secret = self._clients.secrets, self._own + name
        try:
            if version:
                return client.get_secret_value(SecretId=secret, VersionId=version)["SecretString"]
            return client.get_secret_value(SecretId=secret)["SecretString"]
        except ClientError as error:
            if error.response["Error"]["Code"] in GONE:
                return None
            raise

    def delete(self, name: str) -> None:
        client = self._clients.secrets
        with suppress(client.exceptions.ResourceNotFoundException, client.exceptions.InvalidRequestException):
            client.delete_secret(SecretId=self._own + name, ForceDeleteWithoutRecovery=True)

    def external(self, arn: str) -> dict[str, str]:
        if not re.fullmatch(rf"arn:[\w-]+:secretsmanager:[\w-]+:\d{{12}}:secret:{self._users}[\w/+=.@-]+", arn, re.A):
            raise _unusable(f"expected the ARN of a secret whose name starts with {self._users}")
        try:
            reply = self._clients.secrets.get_secret_value(SecretId=arn)
        except ClientError as error:
            if (code := error.response["Error"]["Code"]) not in UNREADABLE:
                raise
            raise _unusable(
                f"the secret cannot be read ({code}). It must be in this account and region, under the default key"
            ) from None
        try:
            return read_secrets(json.loads(reply.get("SecretString", "")))
        except (ValueError, Refused):  # their messages could quote the secret
            raise _unusable('the secret must hold a JSON object of text values, such as {"appKey": "..."}') from None


def _unusable(message: str) -> Refused:
    return Refused([Problem("secretsArn", message)])
