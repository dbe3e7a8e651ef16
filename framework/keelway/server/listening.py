"""Puts the application on a socket."""

import logging
import socket
from typing import Any

from keelway.logging import ConsoleHandler
from keelway.server import create_http_server
from keelway.server.database import ServerError

_BACKLOG = 2048


def serve(host: str, port: int, *, no_auth: bool = False, **options: Any) -> None:
    """Answer requests until the process is stopped. `options` go to `create_http_server`."""
    app = create_http_server(no_auth=no_auth, **options)
    # Late imports, since the line above is what says which extra is missing.
    import uvicorn

    from keelway.server.access import is_loopback, show_first_token

    service = app.state.service
    if no_auth and not is_loopback(host):
        raise ServerError(f"--no-auth works on loopback only. Leave it out to serve {host}.")
    if service.served.tenants and not service.tokens.were_ever_made():
        raise ServerError(
            "With no tokens the server cannot tell tenants apart. Make one for each, with "
            "`keelway server token create --tenant NAME`."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise ServerError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give another --host or --port."
        ) from None
    # Accepted sockets inherit this. Without it, an answer in two parts waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logging.getLogger().addHandler(ConsoleHandler())
    logger = logging.getLogger("keelway.server")
    logger.setLevel(logging.INFO)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # Uvicorn waits for open requests, and those to /run wait for their runs.
            service.stop()
            await super().shutdown(sockets)

    # No access log: a query string may hold parameters.
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    with listener:
        service.start()
        if not no_auth:
            show_first_token(service)
        logger.info("Serving %s on %s:%d", app.title, host, listener.getsockname()[1])
        Server(config).run([listener])
