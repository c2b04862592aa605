import os
from ipaddress import IPv4Network, IPv6Network, ip_network

from pydantic import BaseModel, ConfigDict, field_validator

PREFIX = "PAGEWALK_"


class Settings(BaseModel):
    """What the template tells each function, as environment variables such as PAGEWALK_DATA_BUCKET."""

    model_config = ConfigDict(frozen=True, alias_generator=lambda name: PREFIX + name.upper(), validate_by_name=True)

    stack: str
    table: str
    data_bucket: str
    inbox_bucket: str
    harvest_queue: str
    large_harvest_queue: str
    deliver_queue: str
    glue_database: str | None = None
    default_schedule: str = "P1D"
    allowed_ranges: tuple[IPv4Network | IPv6Network, ...] = ()
    allow_proxy: bool = False

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls.model_validate({name: value for name, value in os.environ.items() if name.startswith(PREFIX)})

    @field_validator("allowed_ranges", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        if isinstance(value, str):
            return [ip_network(text, strict=False) for text in value.replace(",", " ").split()]
        return value
