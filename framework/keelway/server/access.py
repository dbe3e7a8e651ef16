"""Settles who is asking, and how much they may send, before any route sees a request."""

from ipaddress import ip_address

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keelway.server.jobs import Caller
from keelway.server.service import Service
from keelway.tenancy import TenantError

LARGEST_BODY = 1024 * 1024
_PUBLIC = frozenset({"/health", "/ready", "/docs", "/openapi.json"})
_TOO_LARGE = "A request may have 1 MiB. Put large data in storage, and send its path."


class Access:
    """Middleware, so that a route that a project adds is covered without asking to be."""

    def __init__(self, app: ASGIApp, service: Service, no_auth: bool) -> None:
        self._app = app
        self._service = service
        self._no_auth = no_auth
        if not no_auth:
            show_first_token(service)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        # An application that is mounted inside another hears nothing of its start.
        if not self._service.is_stopping:
            self._service.start()
        request = HTTPConnection(scope)
        try:
            if scope["path"].removeprefix(scope.get("root_path", "")) not in _PUBLIC:
                request.state.caller = self._caller_of(request)
                request.state.tenant = request.state.caller.tenant
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await answer(scope, receive, send)
        return await self._app(scope, _limited(receive), send)

    def _caller_of(self, request: HTTPConnection) -> Caller:
        tokens, has_tenants = self._service.tokens, self._service.served.tenants is not None
        if self._no_auth:
            if not _is_from_this_machine(request):
                raise HTTPException(
                    403, "This server asks for no token, so it serves loopback only."
                )
            return Caller()
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        token = tokens.find(secret.strip()) if scheme.lower() == "bearer" else None
        caller = Caller(token.tenant, token.tenant_id) if token else None
        if caller is None or (has_tenants and caller.tenant and not self._is_tenant(caller)):
            raise HTTPException(
                401,
                "Send a valid token, as 'Authorization: Bearer TOKEN'.",
                {"WWW-Authenticate": "Bearer"},
            )
        if has_tenants and caller.tenant is None:
            raise HTTPException(403, "This server has tenants, and this token belongs to none.")
        return caller

    def _is_tenant(self, caller: Caller) -> bool:
        try:
            tenant = self._service.tenants().get(caller.tenant or "")
        except TenantError:
            raise HTTPException(
                503, "The server cannot read its tenants. Its log says why."
            ) from None
        return tenant is not None and tenant.id == caller.tenant_id


def show_first_token(service: Service) -> None:
    """Make a token for a server that has never had one. With tenants, each needs its own."""
    if service.served.tenants is None and not service.tokens.were_ever_made():
        token = service.tokens.create(Caller(), "first")
        print(
            "This server had no token, so here is its first. It is not shown again. Send it in "
            f"the header 'Authorization', after 'Bearer'.\n{token}",
            flush=True,
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_from_this_machine(request: HTTPConnection) -> bool:
    # A proxy on this machine speaks for others.
    if {"forwarded", "x-forwarded-for", "x-real-ip"} & {*request.headers}:
        return False
    # A Unix socket has no client, and Starlette's test client has no network.
    if request.client is None or request.scope.get("server", ("",))[0] == "testserver":
        return True
    # A web page can point its own name at 127.0.0.1, and so have a browser call this server.
    host = request.headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(request.client.host) and is_loopback(name)


def _limited(receive: Receive) -> Receive:
    """Counts what arrives, since a body may come in chunks and declare no length."""
    size = 0

    async def receive_within_limit() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > LARGEST_BODY:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_within_limit
