"""The routes."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer

from keelway import __version__
from keelway.kedro_names import KEDRO_VERSION
from keelway.server import bodies, jobs
from keelway.server.access import Access
from keelway.server.bodies import RunRequest, RunResult, RunState
from keelway.server.ledger import QueuedRun, Status
from keelway.server.service import QueueFullError, Service, StoppingError

LOG_PAGE = 1024 * 1024
_INSPECTIONS_AT_ONCE = 2
_REFUSALS = {
    400: "The body cannot be read.",
    401: "The token is missing, unknown or revoked, or its tenant is gone.",
    403: "The caller may not use this server.",
    404: "The caller's tenant has no such run.",
    409: "The run is over already.",
    413: "The body is larger than 1 MiB.",
    429: "The tenant's queue is full. `Retry-After` says how many seconds to wait.",
    503: "The server is stopping.",
}


def _refusals(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": bodies.Refusal, "description": _REFUSALS[code]} for code in codes}


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _callers_run(request: Request, run_id: str) -> QueuedRun:
    # The same answer as for a run that never was, so that an id tells another tenant nothing.
    run = _service(request).ledger.find(request.state.caller, run_id)
    if run is None:
        raise HTTPException(404, "There is no such run.")
    return run


CallersRun = Annotated[QueuedRun, Depends(_callers_run)]
probes = APIRouter()
# `Access` checks the token; this declares it in the OpenAPI document.
routes = APIRouter(
    dependencies=[Depends(HTTPBearer(auto_error=False))], responses=_refusals(401, 403)
)


@probes.get("/health")
async def health() -> bodies.Health:
    """Whether the server is up."""
    return bodies.Health(kedro_version=KEDRO_VERSION)


@probes.get("/ready", responses={503: {"model": bodies.Readiness}})
async def ready(request: Request, response: Response) -> bodies.Readiness:
    """Whether the project's pipelines and config load. If not, the server's log says why."""
    async with request.app.state.probing:
        if await asyncio.to_thread(_service(request).is_ready):
            return bodies.Readiness(status="ready")
    response.status_code = 503
    return bodies.Readiness(status="broken")


@routes.get("/snapshot", response_model_exclude_unset=True)
async def snapshot(
    request: Request,
    params: Annotated[str | None, Query(description="As for `keelway run --params`.")] = None,
) -> bodies.Snapshot:
    """The project's pipelines, datasets and parameter names, as the caller's tenant has them."""
    job = jobs.Snapshot(request.state.caller, params)
    async with request.app.state.inspecting:
        outcome = await asyncio.to_thread(_service(request).inspect, job)
    if outcome.problem:
        return bodies.Snapshot(status="failure", error=bodies.Error.of(outcome.problem))
    return bodies.Snapshot(status="success", **outcome.result)


@routes.post("/run", response_model_exclude_none=True, responses=_refusals(400, 413, 429, 503))
async def run_and_wait(request: Request, body: RunRequest) -> RunResult:
    """Queue a run, and answer when it is over. A run that fails is a 200 too."""
    _, ending = _service(request).submit(request.state.caller, body.model_dump(exclude_unset=True))
    return RunResult.of(await asyncio.wrap_future(ending))


@routes.post("/runs", status_code=202, responses=_refusals(400, 413, 429, 503))
async def submit(request: Request, response: Response, body: RunRequest) -> RunState:
    """Queue a run, and answer at once."""
    run, _ = _service(request).submit(request.state.caller, body.model_dump(exclude_unset=True))
    response.headers["Location"] = request.url_for("status", run_id=run.id).path
    return RunState.of(run)


@routes.get("/runs")
def history(
    request: Request,
    status: Status | None = None,
    before: Annotated[str | None, Query(description="The last run id of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> bodies.History:
    """The tenant's runs, newest first."""
    runs = _service(request).ledger.history(request.state.caller, status, before, limit)
    return bodies.History(runs=list(map(RunState.of, runs)))


@routes.get("/runs/{run_id}", responses=_refusals(404))
async def status(run: CallersRun) -> RunState:
    return RunState.of(run)


@routes.get(
    "/runs/{run_id}/logs",
    response_class=PlainTextResponse,
    responses={404: {"content": {"application/json": {}}, "description": _REFUSALS[404]}},
)
def logs(
    request: Request, run: CallersRun, offset: Annotated[int, Query(ge=0, le=2**40)] = 0
) -> Response:
    """Up to 1 MiB of what the run has written. `Next-Offset` says where to go on."""
    page = b""
    with suppress(FileNotFoundError), _service(request).ledger.log_of(run.id).open("rb") as log:
        log.seek(offset)
        page = log.read(LOG_PAGE)
    headers = {"Next-Offset": str(offset + len(page)), "X-Content-Type-Options": "nosniff"}
    return PlainTextResponse(page, headers=headers)


@routes.post("/runs/{run_id}/cancel", status_code=202, responses=_refusals(404, 409))
async def cancel(request: Request, run: CallersRun) -> RunState:
    """Take a run out of the queue, or stop it. Its error hooks fire, as on SIGTERM."""
    if run.ended:
        raise HTTPException(409, f"The run is over: its status is '{run.status}'.")
    _service(request).cancel(run)
    return RunState.of(await _callers_run(request, run.id))


async def _queue_full(request: Request, error: Exception) -> Response:
    body = {"detail": "Too many of your runs are waiting. Try again later."}
    return JSONResponse(body, 429, {"Retry-After": str(error.args[0])})


async def _stopping(request: Request, error: Exception) -> Response:
    body = {"detail": "The server is stopping. Runs that it has queued go on when it is back."}
    return JSONResponse(body, 503)


async def _invalid(request: Request, error: Any) -> Response:
    """FastAPI's own answer repeats the input, which may be secret, or impossible to encode."""
    faults = [{key: fault[key] for key in ("type", "loc", "msg")} for fault in error.errors()]
    return Response(json.dumps({"detail": faults[:20]}), 422, media_type="application/json")


def build_app(title: str, service: Service, *, no_auth: bool) -> FastAPI:
    """The routes behind their access check. The service starts and stops with the application."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        await asyncio.to_thread(service.stop)

    app = FastAPI(title=title, version=__version__, lifespan=lifespan, redoc_url=None)
    app.state.service = service
    app.state.probing = asyncio.Lock()
    app.state.inspecting = asyncio.Semaphore(_INSPECTIONS_AT_ONCE)
    app.add_middleware(Access, service=service, no_auth=no_auth)
    app.add_exception_handler(QueueFullError, _queue_full)
    app.add_exception_handler(StoppingError, _stopping)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.include_router(probes)
    app.include_router(routes)
    return app
