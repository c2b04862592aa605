"""The places that a dataset is delivered to. One file a destination; the loop that drives them is in `delivery`."""

from pagewalk.destinations.base import Destination
from pagewalk.variants import variants

DESTINATIONS: list[type[Destination]] = variants(
    __name__,
    "turing:Turing",
    "data_fair:DataFair",
    "opensearch:OpenSearch",
    "glue:Glue",
    "postgres:Postgres",
)
