"""The whole app, called in the test's own thread, for tests that make thousands of requests."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace

import httpx2

from keepyard import app
from keepyard.http import requests
from support.servers import Server


class InlineServer(Server, httpx2.BaseTransport):
    """It has no socket, no worker threads and no background jobs. `patch` must last as long as it does."""

    def __init__(self, yard, patch):
        super().__init__()
        patch.setattr(app, "running", lambda _: nullcontext())
        patch.setattr(requests, "THREADS", SimpleNamespace(run=_at_once))
        self.url, self._loop = yard.settings.base_url, asyncio.new_event_loop()
        application = app.create_app(yard.settings, yard.wiring, lambda: yard.clock())
        self._transport = httpx2.ASGITransport(application)
        self._told, self._heard = asyncio.Queue(), asyncio.Queue()
        self._life = self._loop.create_task(application({"type": "lifespan"}, self._told.get, self._heard.put))
        self._lifespan("startup")

    def http(self):
        return httpx2.Client(base_url=self.url, transport=self, trust_env=False)

    def handle_request(self, request):
        async def answer():
            reply = await self._transport.handle_async_request(request)
            return httpx2.Response(reply.status_code, headers=reply.headers, content=await reply.aread())

        return self._loop.run_until_complete(answer())

    def stop(self):
        self._lifespan("shutdown")
        self._loop.run_until_complete(self._life)
        self._loop.close()

    def _lifespan(self, step):
        self._told.put_nowait({"type": f"lifespan.{step}"})
        message = self._loop.run_until_complete(self._heard.get())
        assert message["type"] == f"lifespan.{step}.complete", message


async def _at_once(work):
    return work()
