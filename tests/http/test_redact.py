import html
import json
import re
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import parse_qsl, quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagewalk.http.redact import Redactor

SECRET = "Zq7/k+y =é&<\"😀'\\9x"

SPELLINGS = {
    "raw": str,
    "url": lambda text: quote(text, safe=""),
    "url with slashes": quote,
    "url in lower case": lambda text: re.sub("%..", lambda found: found[0].lower(), quote(text, safe="")),
    "form": quote_plus,
    "url twice": lambda text: quote(quote_plus(text), safe=""),
    "json": lambda text: json.dumps(text)[1:-1],
    "json in UTF-8": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "json as PHP writes it": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "json as Go writes it": lambda text: json.dumps(text)[1:-1].replace("&", "\\u0026").replace("<", "\\u003C"),
    "url within json": lambda text: quote(text).replace("/", "\\/"),
    "html": html.escape,
    "html by number": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_secret_is_masked_in_every_spelling(spell):
    assert re.fullmatch(r"bad \(secret:k(:\w+)?\)!", Redactor({"k": SECRET}).text(f"bad {spell(SECRET)}!"))


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode])
@pytest.mark.parametrize("user", ["u", "us", "use"])
def test_base64_is_sealed_wherever_the_secret_starts(encode, user):
    redactor, cursor = Redactor({"k": "pass???>>>word"}), encode(f"{user}:pass???>>>word!".encode()).decode()
    sealed = redactor.seal(cursor)
    assert len(re.sub(r"\(secret:.*\)", "", sealed)) <= 12
    assert redactor.unseal(sealed) == cursor


@given(st.text(min_size=4).filter(lambda text: text == text.strip()), st.sampled_from([quote, quote_plus]))
def test_a_sealed_link_means_the_same_once_unsealed(secret, spell):
    redactor, query = Redactor({"k": secret}), f"a=1&k={spell(secret)}&b=2"
    sealed = redactor.seal(query)
    assert "(secret:k" in sealed and redactor.seal(sealed) == sealed
    assert parse_qsl(redactor.unseal(sealed)) == parse_qsl(query)


def test_a_sealed_link_takes_the_key_that_is_set_now():
    sealed = Redactor({"k": "old/key"}).seal("/x?k=old%2Fkey")
    assert Redactor({"k": "new&key"}).unseal(sealed) == "/x?k=new%26key"


def test_secrets_that_hold_each_other_or_look_like_a_mark():
    redactor = Redactor({"a": "abcd", "b": "abcd-efgh", "c": "secret", "empty": ""})
    sealed = redactor.seal("abcd-efgh abcd secret")
    assert sealed == redactor.seal(sealed) == "(secret:b) (secret:a) (secret:c)"
    assert "abcd" not in Redactor({"a": "abcd"}).text("wrong (secret:abcd)")


def test_a_very_short_secret_is_masked_only_as_a_word_in_messages():
    redactor = Redactor({"pin": "42"})
    assert redactor.text("pin 42 gave 429") == "pin (secret:pin) gave 429"
    assert redactor.seal("page=42") == "page=42"


def test_the_token_within_a_header_value_is_masked_too():
    assert "abc123" not in Redactor({"header": "Bearer abc123\n"}).text("unknown token abc123")


def test_an_excerpt_is_masked_before_it_is_cut():
    for padding in range(280, 305):
        assert "Zq7" not in Redactor({"k": SECRET}).excerpt(("x" * padding + SECRET + "y" * 999).encode())
    assert Redactor({}).excerpt(b"one\n two\x1b[2J\xff") == "one two[2J\ufffd"


def test_data_is_untouched_unless_it_holds_a_long_secret():
    redactor = Redactor({"short": "blue", "k": "key/12345", "account": "87654321"})
    clean = [{"colour": "blue", "n": 12345}]
    assert redactor.data(clean, json.dumps(clean).encode()) is clean
    echo = {"key/12345": [{"self": "/1?k=key%2F12345", "account": 87654321, "n": 1876543210}]}
    assert redactor.data(echo, json.dumps(echo).encode()) == {
        "(secret:k)": [{"self": "/1?k=(secret:k:url)", "account": "(secret:account)", "n": 1876543210}]
    }
