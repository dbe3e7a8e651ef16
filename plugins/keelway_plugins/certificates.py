"""HTTPS that trusts the system's certificate store, where a company puts its own authority."""

import ssl
from typing import Any

import truststore
from requests import Session
from requests.adapters import HTTPAdapter


class TrustingAdapter(HTTPAdapter):
    """For the libraries that are built on requests, which knows only the public authorities."""

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        super().init_poolmanager(*args, **options, ssl_context=system_trust())

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy, **options, ssl_context=system_trust())


def system_trust() -> ssl.SSLContext:
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def trusting_session() -> Session:
    session = Session()
    session.mount("https://", TrustingAdapter())
    return session
