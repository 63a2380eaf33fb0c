"""For load balancers and Prometheus."""

from fastapi import Response

from pilothouse.server.routing import Call, api_router

router = api_router("health", prefix="")
public = api_router("health", prefix="", public=True)


@public.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "ok"}


@public.get("/readyz")
async def is_ready(call: Call) -> dict[str, str]:
    """503 while the database cannot be read, and from the moment that the server begins to stop."""
    await call.platform.check_ready()
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
async def get_metrics(call: Call) -> Response:
    return Response(await call.platform.metrics(call.caller), media_type="text/plain; version=0.0.4")
