"""Reads a URL, or a curl command as browsers and API docs write it. Nothing is run, and `read` opens no file.

The text may hold credentials, so no message quotes more of it than the name of an option.
"""

import getopt
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote

from pagewalk.errors import Refused
from pagewalk.settings import pem

MAX_LENGTH = 100_000

_SHORT = {"X": "request", "H": "header", "d": "data", "F": "form", "u": "user", "b": "cookie", "A": "user-agent"}
_SHORT |= {"e": "referer", "x": "proxy", "T": "upload-file", "G": "get", "I": "head", "k": "insecure"}
_SHORT |= {"E": "cert"}
_PEM_OPTIONS = ("cert", "key", "cacert")
_SHORT_OPTIONS = "X:H:d:F:u:b:A:e:x:T:o:m:w:c:D:E:GIksSLivgfNOJ#046"
_LONG_OPTIONS = """
    request= header= url= url-query= user= cookie= user-agent= referer= oauth2-bearer= proxy= get head insecure
    data= data-raw= data-binary= data-ascii= data-urlencode= json= form= form-string= upload-file=
    output= max-time= connect-timeout= write-out= cookie-jar= dump-header= retry= retry-delay= max-redirs= basic
    compressed silent show-error location location-trusted include verbose globoff fail fail-with-body no-buffer
    remote-name progress-bar no-progress-meter path-as-is http1.0 http1.1 http2 tlsv1.2 tlsv1.3 ipv4 ipv6
    cert= key= cacert= cert-type= key-type=
"""
_PIECE = re.compile(
    r"""(?P<space>\s+|[\\`][ \t]*\n|\\[ \t]+(?=-)|\\\Z)
      | \$'(?P<ansi>(?:[^'\\]|\\.)*+)' | '(?P<single>[^']*+)' | "(?P<double>(?:[^"\\]|\\.)*+)"
      | \\(?P<escaped>.) | (?P<bare>(?:(?!\$')[^\s'"\\`])++|`)""",
    re.VERBOSE | re.DOTALL,
)
_COMMAND = re.compile(r"^[ \t]*(?:[$>%] *)?curl(?:\.exe)?\s", re.MULTILINE)
_VARIABLE = re.compile(r"(?<!\\)\$(\{\w+\}|[A-Z][A-Z0-9_]+\b|\()")
_ANSI_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)", re.DOTALL)
_TYPESET = str.maketrans("\u2018\u2019\u201c\u201d\xa0", "''\"\" ")


@dataclass(repr=False)
class Pasted:
    url: str = ""
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    data: str | None = None
    parts: list[tuple[str, str]] = field(default_factory=list)  # of a multipart body
    user: str | None = None
    proxy: str | None = None
    insecure: bool = False
    client_cert: str | None = None  # PEM, with its key
    ca_cert: str | None = None

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers.items() if key.lower() == name), None)


def read(text: str) -> Pasted:
    text = _tidied(text)
    if command := _COMMAND.search(text):
        return _from_options(*_options(text[command.end() :]))
    url = re.fullmatch(r"(?:([A-Z]{3,7}) +)?[\"'<]?([^\s\"'<][^\n]*?)[\"'>]?", text)
    if not url or not re.match(r"\w+://|[^\s/]*(\.\w|localhost)", url[2]):
        raise Refused("Expected a URL such as https://api.example.com/items, or a command that starts with curl.")
    return Pasted(url=url[2], method=url[1] or "GET")


def with_certificates(text: str, read_file: Callable[[str], str]) -> str:
    """The command with the PEM text of --cert, --key and --cacert in place of their files' names."""
    command = _COMMAND.search(tidy := _tidied(text))
    options, urls = _options(tidy[command.end() :]) if command else ([], [])
    if not any(name in _PEM_OPTIONS for name, _ in options):
        return text
    words = ["curl"]
    for name, value in options:
        if name in _PEM_OPTIONS and "-----BEGIN" not in value:
            # What follows a colon is a passphrase, which no message may show.
            value = read_file(re.sub(r"(?<=..):.*", "", value, flags=re.DOTALL) if name == "cert" else value)
            if "-----BEGIN" not in value:
                raise Refused(
                    f"The file of --{name} is not PEM. Convert it with openssl, as by: pkcs12 -in FILE -nodes"
                )
        if f"{name}=" in _LONG_OPTIONS.split():
            words.append(f"--{name}={value}")
        elif name in _LONG_OPTIONS.split():  # the short options that are left change nothing in a draft
            words.append(f"--{name}")
    return shlex.join([*words, "--", *urls]).replace("\r", "'$'\\r''")


def _tidied(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise Refused(f"The URL or command is longer than {MAX_LENGTH:,} characters.")
    if re.search(r"[\ud800-\udfff]", text):
        raise Refused("The URL or command is not valid UTF-8.")
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")).strip()


def _words(text: str) -> list[str]:
    if '^"' in text[:200] or re.search(r"\^ *\n", text):  # for Windows' cmd
        text = re.sub(r"\^ *\n|\^(.)", lambda match: match[1] or "", text)
    elif re.search(r"(^|\s)[\u2018\u201c]", re.split("['\"]", text)[0]):  # from a word processor or a web page
        text = text.translate(_TYPESET)
    words: list[str] = []
    at, within_word = 0, False
    while at < len(text):
        piece = _PIECE.match(text, at)
        if not piece:
            raise Refused("The curl command has a quote that is never closed. Paste all of it.")
        at = piece.end()
        if piece["space"]:
            within_word = False
        elif not within_word and piece[0].startswith(("|", ">", "2>", ";", "&&", "#")):
            break
        elif within_word:
            words[-1] += "" if piece[0] == ";" else _unquoted(piece)
        else:
            words.append(_unquoted(piece))
            within_word = True
    return words


def _unquoted(piece: re.Match[str]) -> str:
    if variable := _VARIABLE.search(piece["double"] or piece["bare"] or ""):
        raise Refused(f"The command uses the shell's {variable[0][:40]}. Put the value in its place.")
    if piece["ansi"] is not None:
        text = _ANSI_ESCAPE.sub(_ansi_character, piece["ansi"])
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if piece["double"] is not None:
        return re.sub(r'\\\n|\\(["\\$`])', lambda match: match[1] or "", piece["double"])
    return piece["single"] or piece["escaped"] or piece["bare"] or ""


def _ansi_character(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)


def _options(command: str) -> tuple[list[tuple[str, str]], list[str]]:
    """By their long names; and the other words."""
    try:
        given, urls = getopt.gnu_getopt(_words(command), _SHORT_OPTIONS, _LONG_OPTIONS.split())
    except getopt.GetoptError as error:
        raise Refused(f"The curl option {error.opt[:40]!r} is not supported or lacks its value. Take it out.") from None
    return [(_SHORT.get(name[1:], name.lstrip("-")), value) for name, value in given], urls


def _from_options(options: list[tuple[str, str]], urls: list[str]) -> Pasted:
    last = dict(options)
    urls += [value for name, value in options if name == "url"]
    if len(urls) != 1:
        raise Refused(f"The curl command must have one URL, and has {len(urls)}. Check its quotes.")
    pasted = Pasted(urls[0], user=last.get("user"), proxy=last.get("proxy"), insecure="insecure" in last)
    if "cert" in last or "key" in last:
        key = _pem(last, "key" if "key" in last else "cert", pem.private_key)
        pasted.client_cert = _pem(last, "cert" if "cert" in last else "key", pem.certificates) + key
    if "cacert" in last:
        pasted.ca_cert = _pem(last, "cacert", pem.certificates)
    data, query = [], []
    for name, value in options:
        if _reads_a_file(name, value):
            raise Refused(f"The curl option --{name} reads a file. Put the file's content in the command.")
        if name == "header":
            header, _, content = value.partition(":")
            if content.strip():
                pasted.headers[header.strip()] = content.strip()
        elif name in ("cookie", "user-agent", "referer"):
            pasted.headers[name.title()] = value
        elif name == "oauth2-bearer":
            pasted.headers["Authorization"] = f"Bearer {value}"
        elif name in ("form", "form-string"):
            key, _, content = value.partition("=")
            pasted.parts.append((key, content.strip('"')))
        elif name == "url-query":
            query.append(_encoded(value))
        elif name.startswith("data") or name == "json":
            data.append(_encoded(value) if name == "data-urlencode" else value)
    if "get" in last:
        query, data = query + data, []
    if query:
        pasted.url += ("&" if "?" in pasted.url else "?") + "&".join(query)
    pasted.data = "&".join(data) if data else None
    implied = "PUT" if "upload-file" in last else "POST" if data or pasted.parts else "GET"
    pasted.method = last.get("request", implied).upper()
    return pasted


def _pem(options: dict[str, str], name: str, blocks: Callable[[str], str]) -> str:
    if "-----BEGIN" not in options[name]:
        raise Refused(
            f"The curl option --{name} names a file, which only `pagewalk init` reads. "
            "Use that, or put the file's PEM text, in quotes, in place of its name."
        )
    try:
        return blocks(options[name])
    except ValueError as error:
        raise Refused(f"The curl option --{name} {error}.") from None


def _reads_a_file(name: str, value: str) -> bool:
    if name in ("data", "data-binary", "data-ascii", "json", "header"):
        return value.startswith("@")
    if name in ("data-urlencode", "url-query"):
        return "@" in value.partition("=")[0]
    return (name == "cookie" and "=" not in value) or (
        name == "form" and value.partition("=")[2].startswith(("@", "<"))
    )


def _encoded(pair: str) -> str:
    name, equals, value = pair.partition("=")
    return f"{name}={quote(value, safe='')}".lstrip("=") if equals else quote(pair, safe="")
