"""APIs that want a certificate or a login first."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from pagewalk.cli import drafting
from pagewalk.draft import curl, draft
from pagewalk.errors import CallFailed, Refused
from tests.http.test_certificates import CA, CHAIN, IDENTITY, KEY, secure  # noqa: F401
from tests.support.api import Answer, numbered
from tests.support.engine import URL

FILES = {"me.crt": CHAIN, "me.key": KEY, "both.pem": IDENTITY, "ca.pem": CA, "me.p12": "0\x02binary"}


@pytest.mark.parametrize("options", ["--cert me.crt --key me.key", "-E both.pem"])
def test_init_reads_certificates(secure, tmp_path, monkeypatch, options):  # noqa: F811
    api = secure(lambda call: {"jobs": numbered(3)})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAGEWALK_HOME", str(tmp_path / "home"))
    for name, text in FILES.items():
        Path(name).write_text(text)
    result = CliRunner().invoke(drafting.init, [f"curl -sS {options} --cacert ca.pem {api.url}/jobs"])
    assert result.exit_code == 0, result.exception
    request = json.loads(Path("jobs.json").read_text())["request"]
    assert (request["clientCert"], request["caCert"]) == ("{secret:clientCert}", CA)
    assert json.loads(Path("jobs.secrets.json").read_text()) == {"clientCert": CHAIN + KEY}
    assert KEY.splitlines()[1] not in result.output


@pytest.mark.parametrize("option", ["--cert", "--key", "--cacert"])
def test_a_draft_itself_reads_no_file(engine, tmp_path, option):
    (path := tmp_path / "both.pem").write_text(IDENTITY)
    with pytest.raises(Refused, match="only `pagewalk init` reads"):
        draft(engine.backend, f"curl {option} {path} {URL}")


def test_the_rest_of_the_command_is_unchanged():
    command = f"""curl -skG -m 5 {URL} -H "A: it's" -d $'a=1\\r\\n' -u me:pw"""
    pasted = curl.read(curl.with_certificates(command + " --cacert ca.pem", FILES.get))
    assert vars(pasted) == vars(curl.read(command)) | {"ca_cert": CA}


@pytest.mark.parametrize(("given", "cause"), [("me.p12:hush", "not PEM"), ("me.crt:hush", "no private key")])
def test_a_certificate_that_cannot_be_used_is_explained(given, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        curl.read(curl.with_certificates(f"curl --cert {given} {URL}", FILES.get))
    assert "hush" not in str(refusal.value)


def test_a_redirect_to_a_login_page_is_named(engine):
    login = Answer(b"<html>Sign in</html>", headers={"Content-Type": "text/html"})
    engine.api.answer = lambda call: login if "login" in call.path else Answer({}, 302, {"Location": "/login"})
    with pytest.raises(CallFailed, match="redirects to a web page, most likely to log in"):
        draft(engine.backend, URL)
