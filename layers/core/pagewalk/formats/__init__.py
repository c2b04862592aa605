"""Turns the bytes of a reply or an uploaded file into a value. One file a format."""

from pagewalk.formats.base import Format
from pagewalk.variants import variants

# The first is for whatever no other claims.
FORMATS: list[type[Format]] = variants(
    __name__,
    "json:Json",
)


def of_reply(content_type: str) -> Format:
    media_type = content_type.partition(";")[0].strip().lower()
    return next((each for each in FORMATS if media_type in each.media_types), FORMATS[0])()


def of_file(name: str) -> Format:
    return next((each for each in FORMATS if name.lower().endswith(each.endings)), FORMATS[0])()


FormatName = str
Encoding = str
