"""Whether a value stands as a credential, going by its lead: the word before it, with what parts the two.

A lead is `apikey=` after a name, however that is spelled, `token ` after a scheme, and `v2/` in a path.
"""

import html
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from urllib.parse import unquote, unquote_plus

from pagewalk.expressions.placeholders import Placeholder, parse
from pagewalk.expressions.spelling import plain
from pagewalk.settings.credentials import is_credential
from pagewalk.settings.named_values import Named

REACH = 120  # characters before a value
BEARER = "bearer "
ANY_VALUE = "value"  # too plain to tip the scale, so a doubtful name such as client_id does not count

_LEAD = re.compile(r"""(?<![\w-])(?P<word>[\w-]++)[\]"'\\]*+(?P<gap> *+[=:>] *+["'\\]*+| ++|/)$""")
_USER = re.compile(r"//[^/:@\s]*+:$")


def leads_in(sent: Iterable[Named]) -> dict[Placeholder, set[str]]:
    """The leads that each placeholder is sent after."""
    found: dict[Placeholder, set[str]] = defaultdict(set)
    for named in sent:
        before = named.name + "="
        for part in parse(str(named.value)):
            if isinstance(part, Placeholder) and (lead := _lead(before)):
                found[part].add(lead)
            before = before + part if isinstance(part, str) else ""
    return found


def stands_as_credential(before: str, after: str, own: Collection[str]) -> bool:
    """`before` and `after` are the text around the value, and `own` the leads that it is sent after."""
    before = html.unescape(unquote_plus(unquote(before[-REACH:]))).replace("\\/", "/").replace("\\u003d", "=")
    if _USER.search(before) and after.startswith(("@", "%40")):
        return True
    if not (found := _LEAD.search(before)):
        return False
    if _lead(before) in (*own, BEARER):
        return True
    gap = found["gap"].strip(" \"'\\")
    return gap in ("=", ":", ">") and is_credential(found["word"], ANY_VALUE, "query" if gap == "=" else "body")


def may_follow_a_lead(own: Collection[str], behind: str = "") -> str:
    """A pattern that looks back past `behind`, and cheaply rules out the inside of a word and most of prose."""
    schemes = [lead[-3:] for lead in (*own, BEARER) if lead.endswith(" ")]
    gaps = ["[^A-Za-z0-9 ]", "[^A-Za-z0-9] ", "%..", "%25..", r"\\u00..", *(f"(?i:{end})" for end in schemes)]
    return "(?:" + "|".join([*(f"(?<={gap}{behind})" for gap in gaps), f"(?<=^{behind})"]) + ")"


def _lead(before: str) -> str | None:
    if not (found := _LEAD.search(before[-REACH:])):
        return None
    return plain(found["word"]) + (re.sub("[:>]", "=", found["gap"].strip(" \"'\\")) or " ")
