"""Decide whether an HTTP request goes through a proxy. One for this machine never does."""

import ipaddress
import os
import socket
import urllib.request
from urllib.parse import urlsplit

import httpx


def transport_for(url: str) -> httpx.HTTPTransport:
    """Return the transport for a client that speaks only to this URL. Raises httpx.ProxyError for an unusable proxy.

    Left to itself, httpx uses a proxy for loopback too, and fails on any proxy variable that it cannot use, even one
    that does not apply to the URL.
    """
    target = httpx.URL(url)
    if _is_loopback(target.host) or urllib.request.proxy_bypass(target.netloc.decode()):
        return httpx.HTTPTransport()
    proxies = urllib.request.getproxies()
    proxy = proxies.get(target.scheme) or proxies.get("all")
    if not proxy:
        return httpx.HTTPTransport()
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    try:
        # GNOME's settings export a SOCKS 5 proxy as socks://.
        return httpx.HTTPTransport(proxy=proxy.replace("socks://", "socks5://", 1))
    except (ImportError, ValueError, httpx.InvalidURL):
        # Not their own text, which may quote the proxy's password.
        raise httpx.ProxyError("the proxy variable must be an http://, https:// or socks5:// URL") from None


def spare_local_model_hub() -> None:
    """Keep Hugging Face's client, which we do not build, from using a proxy for a mirror on this machine."""
    if _is_loopback(urlsplit(os.environ.get("HF_ENDPOINT", "")).hostname or ""):
        host = urlsplit(os.environ["HF_ENDPOINT"]).hostname
        listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        os.environ["no_proxy"] = f"{listed},{host}"


def _is_loopback(host: str) -> bool:
    name = host.lower().removesuffix(".")
    if name == "localhost" or name.endswith(".localhost"):
        return True
    try:
        # inet_aton knows the short forms too, such as 127.1.
        address = ipaddress.ip_address(name if ":" in name else socket.inet_aton(name))
    except (OSError, ValueError):
        return False
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return address.is_loopback or address.is_unspecified  # a connection to 0.0.0.0 stays on this machine
