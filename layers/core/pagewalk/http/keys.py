"""Private keys and certificates, from a manifest's PEM text. `cryptography` is slow to import, so only if needed."""

import ssl
from secrets import token_hex
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from urllib3.util import create_urllib3_context

from pagewalk.errors import CallFailed
from pagewalk.settings import pem

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes


def private_key(text: str, setting: str) -> "PrivateKeyTypes":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        block = pem.private_key(text)
    except ValueError as error:
        raise CallFailed(f"The secret in {setting} {error}.") from None
    try:
        return load_pem_private_key(block.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise CallFailed(
            f"The private key in {setting} is damaged, or of another kind than openssl writes. Copy it again, whole."
        ) from None


def tls_context(verify: bool, client_cert: str | None, ca_cert: str | None) -> ssl.SSLContext:
    context = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if verify else ssl.CERT_NONE)
    context.load_default_certs()
    if ca_cert:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the authority that is given need not be a root
        try:
            context.load_verify_locations(cadata=_certificates(ca_cert, "caCert"))
        except (ssl.SSLError, TypeError):  # the second is for text that is not ASCII
            raise CallFailed("A certificate in caCert is damaged. Copy it again, whole.") from None
    if client_cert:
        _identify(context, client_cert)
    return context


def _identify(context: ssl.SSLContext, text: str) -> None:
    """`ssl` reads a key only from a file. So it gets one under a password that never leaves memory."""
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat

    chain, key, password = _certificates(text, "clientCert"), private_key(text, "clientCert"), token_hex().encode()
    locked = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(password))
    try:
        with NamedTemporaryFile(buffering=0) as file:
            file.write(chain.encode() + locked)
            context.load_cert_chain(file.name, password=password)
    except ssl.SSLError as error:
        raise CallFailed(
            f"The certificate in clientCert cannot be used ({error.reason or 'it is damaged'}). "
            "Give your own certificate first, then any that issued it, and the key that belongs to it."
        ) from None
    except OSError as error:
        raise CallFailed(f"clientCert needs a temporary file, which could not be written: {error.strerror}.") from None


def _certificates(text: str, setting: str) -> str:
    try:
        return pem.certificates(text)
    except ValueError as error:
        raise CallFailed(f"The secret in {setting} {error}.") from None
