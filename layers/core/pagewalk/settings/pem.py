"""PEM text as people paste it: indented, on one line, or with the \\n of the JSON that it was copied from.

Each ValueError completes a sentence about the text, and quotes none of it.
"""

import re
from textwrap import wrap

_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----((?:[^-]|-(?!-))*+)-----END \1-----")
_BREAKS = re.compile(r"\\++[nr]?|\s")


def certificates(text: str) -> str:
    if not (found := _blocks(text, "CERTIFICATE")):
        raise ValueError("holds no certificate in PEM, from -----BEGIN CERTIFICATE----- to its END line")
    return "".join(found)


def private_key(text: str) -> str:
    if "BEGIN ENCRYPTED" in text or "4,ENCRYPTED" in text:
        raise ValueError("holds an encrypted key. Take its passphrase off with: openssl pkey -in FILE")
    if not (found := _blocks(text, "PRIVATE KEY")):
        raise ValueError("holds no private key in PEM, from -----BEGIN PRIVATE KEY----- to its END line")
    return found[0]


def _blocks(text: str, kind: str) -> list[str]:
    bodies = ((label, _BREAKS.sub("", body.replace("\\u003d", "="))) for label, body in _BLOCK.findall(text))
    return [
        "\n".join([f"-----BEGIN {label}-----", *wrap(body, 64), f"-----END {label}-----", ""])
        for label, body in bodies
        if label.endswith(kind)
    ]
