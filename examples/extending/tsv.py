"""Tab-separated values with a row of names."""

from pagewalk.formats.base import Format


class Tsv(Format):
    media_types = ("text/tab-separated-values",)
    endings = (".tsv",)

    def read(self, body: bytes) -> list[dict[str, str]] | None:
        try:
            lines = [line.decode("utf-8-sig").split("\t") for line in body.splitlines() if line]
            return [dict(zip(lines[0], cells, strict=True)) for cells in lines[1:]] if lines else None
        except ValueError:
            raise ValueError("is not UTF-8 with the same number of tabs on each line") from None
