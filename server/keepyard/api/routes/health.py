"""Probes for whatever supervises the server."""

from litestar import get


@get("/healthz")
async def healthz() -> dict[str, str]:
    """The process is alive. It checks nothing else, so an outage elsewhere never gets it restarted."""
    return {"status": "ok"}


HANDLERS = [healthz]
