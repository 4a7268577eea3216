"""The certificate authorities that the server was given, for the programs that commands run."""

import os
import re
import ssl
from pathlib import Path

import certifi

from loomweb.sandbox import indexes
from loomweb.sandbox.git_config import read_small
from loomweb.sandbox.scratch import Scratch

CA_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


def set_up_certificates(scratch: Scratch) -> dict[str, str]:
    """One bundle for all programs. Only certificates are copied: a PEM file may hold a key too."""
    named = [os.environ.get(name) for name in CA_VARIABLES]
    named += [indexes.pip_settings().get("cert"), indexes.npm_settings().get("cafile")]
    if not (given := [os.path.expanduser(path) for path in named if path]):
        return {}
    # Most of the variables replace the usual authorities, so the bundle has those as well.
    system = ssl.get_default_verify_paths().openssl_cafile
    files = dict.fromkeys([*given, system if os.path.isfile(system) else certifi.where()])
    found = (pem for file in files for pem in CERTIFICATE.findall(read_small(Path(file))))
    bundle = b"".join(dict.fromkeys(pem.replace(b"\r", b"") + b"\n" for pem in found))
    return dict.fromkeys(CA_VARIABLES, scratch.provide("certificates.pem", bundle))
