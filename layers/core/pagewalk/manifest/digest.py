"""A manifest's digest, which changes when a walk would fetch or publish something else.

Offsets and unfinished walks are stored with the digest that they were learnt under, and are dropped when it changes.
So a manifest must have the same digest in every release: a key that it leaves at its default does not count.
"""

import hashlib
import json
from typing import Any

from pagewalk.manifest.model import Manifest
from pagewalk.settings.base import Model

# By class name. Format 1 counted these keys even at their defaults, so they always will be. Never add to this table.
_ALWAYS_COUNTED = {
    "Manifest": "request file auth paging errorPath records record id idReplace fields flatten expand separator "
    "emptyAsNull objectValues joinLists incremental changes forEach",
    "Request": "method readOnly headers params listFormat bodyType contentType body timeout proxy "
    "followRedirects verifyTls",
    "Param": "enabled",
    "Basic": "type password",
    "Bearer": "type",
    "ApiKey": "type in",
    "OAuth2": "type clientId clientSecret scope grantType username password refreshToken credentialsIn extraBody "
    "extraHeaders",
    "TokenExchange": "type auth tokenPath header",
    "Paging": "mode start size maxRecords resultCap cursorPath cursorParam nextPath totalPath hasMorePath endStatus "
    "trustShortPage endOnEmpty resume",
    "Field": "path type multiValued facet mandatory role format",
    "Expand": "id fields expand keepEmpty hasMorePath",
    "Flatten": "depth arrays",
    "IdReplace": "with",
    "Changes": "format timezone initial lookback fullEvery",
    "ForEach": "values source onlyChanged",
}


def digest(manifest: Manifest, with_items: bool = True) -> str:
    no_effect: Any = {
        **dict.fromkeys(("name", "description", "version", "budget", "sweep"), True),
        "paging": {"max_pages", "concurrency", "trust_end"},
        "request": {"timeout", "ca_cert"},
        "windows": {"step"} if manifest.uses("window.end") else set(),
        "for_each": {"full_every"} if with_items else {"full_every", "values"},
    }
    dumped = manifest.model_dump(mode="json", exclude=no_effect)
    _drop_defaults(manifest, dumped)
    return hashlib.sha256(json.dumps(dumped, sort_keys=True).encode()).hexdigest()[:32]


def _drop_defaults(value: Any, dumped: Any) -> None:
    if isinstance(value, tuple):
        for element, dumped_element in zip(value, dumped, strict=True):
            _drop_defaults(element, dumped_element)
    elif isinstance(value, dict):
        for key, member in value.items():
            _drop_defaults(member, dumped[key])
    elif isinstance(value, Model):
        # A subclass has its parent's keys.
        counted = " ".join(_ALWAYS_COUNTED.get(model.__name__, "") for model in type(value).__mro__).split()
        for name, field in type(value).model_fields.items():
            key, member = field.alias or name, getattr(value, name)
            if key not in dumped:
                continue
            if key in counted or member != field.get_default(call_default_factory=True, validated_data=dict(value)):
                _drop_defaults(member, dumped[key])
            else:
                del dumped[key]
