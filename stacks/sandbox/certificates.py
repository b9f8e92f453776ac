"""The sandbox's own certificate authority, serving certificate and signing key."""

import secrets
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bridge.files import write_atomically
from stacks.sandbox.home import LOOPBACK, Home

AUTHORITY = "stacks sandbox CA"


def create(home: Home, *other_names: x509.GeneralName) -> None:
    """The CA's key is never written down, so trusting the CA trusts the names in this certificate alone."""
    ca_key, server_key, admin_key, signing_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(4))
    signs_certificates = x509.KeyUsage(
        key_cert_sign=True,
        crl_sign=False,
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    authority = (
        _certificate(f"CN={AUTHORITY}", ca_key, ca_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )
    names = [x509.IPAddress(ip_address(LOOPBACK)), x509.DNSName("localhost"), *other_names]
    server = (
        _certificate("CN=stacks sandbox", server_key, ca_key)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
    )
    admin = _certificate("CN=system:admin,O=system:masters", admin_key, ca_key).add_extension(
        x509.ExtendedKeyUsage([x509.OID_CLIENT_AUTH]), critical=False
    )
    files = {
        "admin.crt": admin.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM),
        "admin.key": _pem(admin_key),
        "server.crt": server.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM),
        "server.key": _pem(server_key),
        "service-accounts.key": _pem(signing_key),
        "tokens.csv": f"{secrets.token_hex()},sandbox,sandbox,system:masters\n".encode(),
        "ca.crt": authority.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM),
    }
    for name, content in files.items():
        write_atomically(home.tls / name, content)


def _certificate(
    subject: str, key: ec.EllipticCurvePrivateKey, ca_key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(subject))
        .issuer_name(x509.Name.from_rfc4514_string(f"CN={AUTHORITY}"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False
        )
    )


def _pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
