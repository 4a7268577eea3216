"""The proxy and the certificate authorities that the environment names."""

import os
import re
import ssl
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.request import proxy_bypass

import httpx

from loomweb.base.addresses import is_loopback
from loomweb.providers.protocol import ModelError


def new_client(url: httpx.URL, timeout: httpx.Timeout) -> httpx.AsyncClient:
    """A proxy named in the environment is not for this machine's own servers."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
    verify, is_remote = authorities(url), not is_loopback(url.host)
    # Everyone's requests share the client, so a session that one key opened must not be kept.
    cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    try:
        return httpx.AsyncClient(
            timeout=timeout, limits=limits, verify=verify, trust_env=is_remote, cookies=cookies
        )
    except (ValueError, httpx.InvalidURL) as error:
        raise ModelError(f"{proxy_fault()}. Correct or unset it, and restart Loomweb.") from error


def authorities(url: httpx.URL) -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context(trust_env=url.scheme == "https")
    except OSError as error:
        fault = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else "cannot be read"
        raise ModelError(
            f"SSL_CERT_FILE names {os.environ.get('SSL_CERT_FILE')}, which {fault}. "
            "Correct or unset it, and restart Loomweb."
        ) from error


def proxy_settings(*schemes: str) -> dict[str, str]:
    """By name, those that count first."""
    names = (name for scheme in schemes for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY"))
    return {name: value for name in names if (value := os.environ.get(name))}


def proxy_fault() -> str:
    for name, value in proxy_settings("http", "https", "all").items():
        try:
            httpx.Proxy(value if "://" in value else f"http://{value}")
        except (ValueError, httpx.InvalidURL):
            forms = "http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT"
            return f"{name} is {without_password(value)}, but a proxy is written as {forms}"
    return "NO_PROXY has an entry that is neither a host's name nor an address"


def proxy_for(address: str) -> str:
    """The setting that sends requests for this address through a proxy, to name in an error."""
    url = httpx.URL(address)
    if is_loopback(url.host) or proxy_bypass(url.host):
        return ""
    settings = proxy_settings(url.scheme, "all").items()
    return next((f"{name} ({without_password(value)})" for name, value in settings), "")


def without_password(address: str) -> str:
    return re.sub(r"^([^:/]*://)?.*@", r"\1", address)
