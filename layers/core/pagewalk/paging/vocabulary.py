"""The families of names under which APIs give signs. Each pattern matches a whole name, made plain."""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


THINGS = "(results?|records?|rows?|items?|hits|entry|entries|elements?|objects?|documents?|docs|matches|features)"
_NUMBER_OF = "(num(ber)?(of)?|nb?)"

# Where the next page is. The words after "next" are listed, since nextBillingDate and nextSyncToken are no signs.
_PLACES = (
    "pages?|results?|records?|items?|set|batch|chunk|forward|url|uri|link|href|path|cursor|token|key|marker|mark|offset"
    "|start(ing)?|at|skip|after|before|from|since|max|min|id|no|num(ber)?|index|position|params|query|range|str(ing)?"
    "|sequence|continuation|partition|row|search|scroll|collection"
)
NEXT = _any_of(f"(?!.*(sync|delta))(.*next(?!at$)({_PLACES})*|next.+(name|key|token|marker|cursor))")
CURSOR = _any_of(
    "(end|after|page|paging|pagination|query|scroll)?cursor(mark|id)?",
    "after(url|key|token|id)?|(starting|search)after",
    "(page|paging|pagination|skip|resumption|resume|offset)(token|key|state|handle)",
    ".*continuation(token|key|cursor)?|continue(token|cursor)?",
    "bookmark|marker|scroll(id|param|token)|(query|sforce)locator|last(evaluated)?key",
)

# Flags. The opposite of the first two says that this is all; the opposite of the others says nothing.
HAS_MORE = _any_of(
    f"(has|have|is|are)?(more|additional|further)(pages?|data|{THINGS})?(available|exists?|remain(ing)?|incollection)?",
    "has(next|later|older)(pages?|data|results?|items?)?",
    "nextpage(exists|available)",
)
IS_LAST = _any_of(
    "(is)?(last(page)?|end|done|final(page)?)",
    "eof|nomore.*|endof.+|reached(the)?end|pagination(complete|done)",
)
IS_CUT = _any_of(
    f"(is|was)?({THINGS}|data|list)?(truncated|capped)", "(?!.*rate)(exceeded.*limit|.*limit(exceeded|reached))"
)
IS_WHOLE = _any_of("(is)?(complete|finished|exhausted)")
IS_INCOMPLETE = _any_of(
    f"(is|was)?(incomplete|partial)({THINGS}|search|data|response)?",
    "(search|query)?timedout|terminatedearly|searchcutoff",
)
# A page number may stand under these too, so 1 and 0 are no flags there.
NUMBER_OR_FLAG = _any_of("(last|end|final)(page)?", "(?!has).*next.*")

# Counts. In the two templates, {things} also takes the name of the list.
TOTAL = "|".join(
    (
        f"(filtered|grand|all|list)?total({_NUMBER_OF}?{{things}})?(count|size|number|found|available|matched)?",
        "(search)?({things}|count)(total(count)?|filtered|found|available|countall)",
        f"({_NUMBER_OF}|total)?(found|matched)",
        "(full|all|filter(ed)?)count|filteredtablerowscount|(full)?resultsize",
    )
)
COUNT = f"{{things}}?count|{_NUMBER_OF}{{things}}|hits"
PLAIN_COUNT = _any_of(COUNT.format(things=THINGS))  # as of the goods in a cart
TOTAL_OF_ANYTHING = _any_of("total(?!.*(byte|token|second|milli)s$|.*timems$).+s(count)?")
PAGES = _any_of(
    f"total{_NUMBER_OF}?pages?(count)?", f"pages?(count|total)|{_NUMBER_OF}?pages", "(last|max)page(number)?"
)
ESTIMATE = _any_of("estimated?", "approx(imate)?")  # a part of a total's name
IS_INEXACT = _any_of("(total|count)(was|is)?(estimated?|approximate|truncated)", "isestimated?")
IS_EXACT = _any_of("numfoundexact|exhaustivenbhits", "(total|count)(is)?exact")
REMAINING = _any_of(f"remaining({THINGS}|count)?|{THINGS}(remaining|left)")
LIMIT = _any_of(f"(page)?limit|{THINGS}?perpage|page(size|len(gth)?)|max{THINGS}")
LIMIT_OR_LENGTH = _any_of(f"pagesize|max{THINGS}")  # some APIs give the number that they sent
# A request has more names for it, which in a reply might count what the page holds.
ASKED_LIMIT = _any_of(LIMIT.pattern, ".*(limit|count)|size|top|take|first|last|max|rows|num|length|rpp|retmax")

ERROR = _any_of("err(ors?)?(messages?|msg|code|description)?")
STATUS = _any_of("(http)?status(code)?|code")
BESIDE_AN_ERROR = _any_of(ERROR.pattern, STATUS.pattern, "ok|success|message|details?|reason|type")
WORDS = _any_of(ERROR.pattern, STATUS.pattern, ".*(message|msg)|details?|reason|result|info")  # of the reply, on itself
IS_LOGGED_IN = _any_of("(is)?(authenticated|loggedin|signedin)")

# These are searched for in what a reply says, as lower-case words with one space between them.
_PROOF = "(token|session( id)?|log ?in|credentials?|password|api ?key|cookie|jwt|auth(entication|ori[sz]ation)?)"
_BAD = "(expired|invalid|missing|revoked|incorrect|wrong)"
LOGGED_OUT = _any_of(
    rf"(?<!\bno )\b({_BAD}|bad) (\w+ )?{_PROOF}\b",
    rf"\b{_PROOF} ((is|are|has|have|was|been) )*({_BAD}|timed out|time ?out$|required|no(t| longer) (valid|provided))",
    rf"^no {_PROOF} (was )?(provided|given|supplied)",
    r"\bun(authenticated|authori[sz]ed)$|\bnot (authenticated|(logged|signed) in)\b|\bplease (log|sign) ?in\b",
)
