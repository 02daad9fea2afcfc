"""A self-signed certificate. It is kept, so that a browser's exception for it lasts."""

import os
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from demoforge_core.config.user_settings import state_folder
from demoforge_core.errors import DemoforgeError
from demoforge_data.files.durable import staged

_LIFE = timedelta(days=3650)


def tls_context() -> ssl.SSLContext:
    """Load this user's certificate, making it the first time."""
    path = state_folder() / "studio.pem"
    if not os.path.lexists(path):
        with staged(path) as partial:
            partial.touch(0o600)
            partial.write_bytes(_key_and_certificate())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(path)
    except OSError as error:
        raise DemoforgeError(
            f"{path}: not a key and its certificate ({error}). Remove it, and a new one is made."
        ) from None
    return context


def _key_and_certificate() -> bytes:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "demoforge studio")])
    serial, since = x509.random_serial_number(), now - timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), serial, since, now + _LIFE)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return private + builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
