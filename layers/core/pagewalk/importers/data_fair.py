"""A processing config of data-fair's import-api plugin, rewritten as an ordinary source."""

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, model_validator

from pagewalk.expressions.placeholders import secret_names
from pagewalk.settings.base import AnyCase, Limit, Model, Path, Text, Word
from pagewalk.settings.urls import PlainUrl, check_url, drop_query

# Data Fair keeps secrets apart, and shows this in their place.
_MASK = "********"

OptionalPath = Annotated[Path | None, BeforeValidator(lambda given: given if given != "" else None)]
# Braces are no placeholders in a config.
Url = Annotated[str, AfterValidator(lambda url: check_url(url.replace("{", "%7B").replace("}", "%7D")))]


class _Part(Model):
    """Configs carry the leftovers of Data Fair's forms, so only a key that looks mistyped is refused."""

    ignores_strangers = True


class _Auth(_Part):
    auth_method: Annotated[Literal["noAuth", "basicAuth", "bearerAuth", "apiKey", "oauth2", "session"], AnyCase] = (
        "noAuth"
    )
    username: Text = ""
    password: Text = ""
    token: Text = ""
    api_key_header: Text = ""
    api_key_value: Text = ""
    grant_type: Text = ""
    token_url: Text = pydantic.Field("", alias="tokenURL")
    client_id: Text = ""
    client_secret: Text = ""
    scope: Text = ""
    login_url: Text = pydantic.Field("", alias="loginURL")
    login_method: Annotated[Literal["GET", "POST"], AnyCase] = "GET"
    username_field: Text = ""
    password_field: Text = ""
    token_path: Text = ""
    token_header: Text = ""
    token_user: Text = ""
    token_app: Text = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needs = {"apiKey": "apiKeyHeader", "oauth2": "tokenURL", "session": "loginURL"}
        if (key := needs.get(self.auth_method)) and not self.model_dump()[key]:
            raise ValueError(f"{self.auth_method} needs {key}, which was not found")
        return self


class _Pagination(_Part):
    method: Annotated[Literal["none", "queryParams", "nextPageData"], AnyCase] = "none"
    offset_key: Text = ""
    offset_pages: bool = False
    limit_key: Text = ""
    limit_value: Limit = 0
    next_page_path: OptionalPath = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.method == "nextPageData" and not self.next_page_path:
            raise ValueError("nextPageData needs nextPagePath, which was not found")
        return self


class _Column(_Part):
    key: Word
    path: OptionalPath = None


class _Expand(_Part):
    path: OptionalPath = None
    block: "_Block | None" = None


class _Block(_Part):
    mapping: tuple[_Column, ...] = ()
    expand: _Expand | None = None


class _Dataset(_Part):
    id: Text = ""
    title: Text = ""


class _Server(Model):
    url: PlainUrl
    key: Text = _MASK


class Config(_Part):
    api_url: Url = pydantic.Field(alias="apiURL")
    auth: _Auth = pydantic.Field(default_factory=_Auth)
    pagination: _Pagination = pydantic.Field(default_factory=_Pagination)
    results_path: OptionalPath = None
    block: _Block | None = None
    separator: Text = ""
    dataset_mode: Annotated[Literal["create", "update"], AnyCase] | None = None
    dataset: _Dataset = pydantic.Field(default_factory=_Dataset)
    drop: bool = False
    trust_end: bool = False  # ours
    data_fair: _Server | None = None  # ours: a config does not name its server


class Conversion:
    """Gives `manifest` and `destinations` as a user would write them, and the `secrets` taken out of the config."""

    def __init__(self, config: Config, name: Any) -> None:
        self.secrets: dict[str, str] = {}
        request, paging = _paged_request(config.api_url, config.pagination)
        if config.trust_end:
            paging = {**(paging or {}), "trustEnd": True}
        auth = self._auth(config.auth)
        if config.auth.auth_method == "session" and config.auth.token_app:
            request["headers"] = {"App-Token": self._secret("tokenApp", config.auth.token_app)}
        block = config.block or _Block()
        self.manifest = _given(
            name=name,
            request=request,
            auth=auth,
            paging=paging,
            records=config.results_path,
            objectValues=True,
            joinLists=True,
            separator=config.separator,
            **(_columns(block) if block.mapping or (block.expand and block.expand.path) else {}),
        )
        self.destinations = [self._destination(config, config.data_fair)] if config.data_fair else []

    def _secret(self, name: str, value: str) -> str:
        if value.startswith("{secret:") and secret_names(value):
            return value
        if value and value != _MASK:
            self.secrets[name] = value
        return f"{{secret:{name}}}"

    def _optional(self, name: str, value: str) -> str | None:
        return self._secret(name, value) if value else None

    def _auth(self, auth: _Auth) -> dict[str, Any] | None:
        match auth.auth_method:
            case "basicAuth":
                return self._basic(auth)
            case "bearerAuth":
                return {"type": "bearer", "token": self._secret("token", auth.token)}
            case "apiKey":
                return {
                    "type": "apiKey",
                    "name": auth.api_key_header,
                    "value": self._secret("apiKeyValue", auth.api_key_value),
                }
            case "oauth2":
                return self._oauth2(auth)
            case "session":
                return self._session(auth)
        return None

    def _basic(self, auth: _Auth) -> dict[str, Any]:
        if not auth.password:  # the user name is then the key
            return {"type": "basic", "username": self._secret("username", auth.username)}
        return {"type": "basic", "username": auth.username, "password": self._secret("password", auth.password)}

    def _oauth2(self, auth: _Auth) -> dict[str, Any]:
        converted = _given(
            type="oauth2",
            tokenUrl=auth.token_url,
            grantType=auth.grant_type,
            clientId=auth.client_id,
            clientSecret=self._optional("clientSecret", auth.client_secret),
            scope=auth.scope,
        )
        if auth.grant_type.lower() in ("password", "password_credentials"):
            converted |= {"username": auth.username, "password": self._secret("password", auth.password)}
        return converted

    def _session(self, auth: _Auth) -> dict[str, Any]:
        headers = {"Content-Type": "application/json"}
        login: dict[str, Any] = {"method": auth.login_method, "url": auth.login_url, "headers": headers}
        converted = {
            "type": "token",
            "request": login,
            "tokenPath": auth.token_path or "session_token",
            "header": auth.token_header or "Session-Token",
        }
        if not (auth.username and auth.password):
            headers["Authorization"] = "user_token " + self._secret("tokenUser", auth.token_user)
        elif auth.username_field and auth.password_field:
            password = self._secret("password", auth.password)
            login["body"] = {auth.username_field: auth.username, auth.password_field: password}
        else:
            converted["auth"] = self._basic(auth)
        if auth.token_app:
            headers["App-Token"] = self._secret("tokenApp", auth.token_app)
        return converted

    def _destination(self, config: Config, server: _Server) -> dict[str, Any]:
        return {
            "type": "dataFair",
            "url": server.url,
            "key": self._secret("dataFairKey", server.key),
            "dataset": _given(
                id=None if config.dataset_mode == "create" else config.dataset.id, title=config.dataset.title
            ),
            "drop": config.drop,
        }


def _paged_request(url: str, pagination: _Pagination) -> tuple[dict[str, Any], dict[str, Any] | None]:
    if pagination.method == "none":
        return {"url": url}, None
    paging: dict[str, Any] = {"size": pagination.limit_value or 1000}
    params = {}
    if pagination.method == "nextPageData":
        paging |= {"mode": "link", "nextPath": pagination.next_page_path}
    else:
        paging["mode"] = mode = "page" if pagination.offset_pages else "offset"
        params[pagination.offset_key or "offset"] = f"{{{mode}}}"
    if pagination.limit_key:
        params[pagination.limit_key] = "{size}"
    return _given(url=drop_query(url, params), params=params or None), paging


def _columns(block: _Block) -> dict[str, Any]:
    columns: dict[str, Any] = {"fields": [_given(name=column.key, path=column.path) for column in block.mapping]}
    if block.expand and block.expand.path:
        columns["expand"] = {"path": block.expand.path, "keepEmpty": False, **_columns(block.expand.block or _Block())}
    return columns


def _given(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value not in (None, "")}
