"""Catalog URL mode: one GET of a list of courses, read as a manifest like any other."""

from typing import Any

from pagewalk.manifest.model import Manifest

AUTH_HEADER_SECRET = "authHeaderValue"

_FACETS = "institution level modality area city state faculty skills careerOutcomes language"
_COURSE: list[tuple[str, dict[str, Any]]] = [
    ("title", {"type": "TEXT", "mandatory": True, "role": "TITLE"}),
    ("description", {"type": "TEXT", "role": "BODY"}),
    ("targetAudience prerequisites", {"type": "TEXT"}),
    ("url", {"mandatory": True}),
    ("duration priceFrom priceTo", {}),
    (_FACETS, {"facet": True, "multiValued": True}),
    ("audienceSummary learningSummary", {"type": "TEXT", "multiValued": True}),
    ("highlight descriptionAI", {"type": "BOOL"}),
    ("applicationDeadline startDate", {"type": "DATE"}),
    ("capacity", {"type": "INT"}),
    ("mecRating capesScore", {"type": "FLOAT"}),
]


class CatalogManifest(Manifest):
    trust_key = "trustEnd"

    def records_in(self, reply: Any) -> str:
        return "$" if isinstance(reply, list) else self.records


def catalog_manifest(name: str, url: str, auth_header: str | None, trust_end: bool) -> Manifest:
    headers = {auth_header: f"{{secret:{AUTH_HEADER_SECRET}}}"} if auth_header else {}
    return CatalogManifest.model_validate(
        {
            "name": name,
            "request": {"url": url, "headers": headers},
            "paging": {"trustEnd": trust_end},
            "records": "courses",
            "id": "id",
            "fields": [{"name": field, **settings} for names, settings in _COURSE for field in names.split()],
        }
    )
