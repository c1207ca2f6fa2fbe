"""Airflow's command line, with an API server that makes one change at a time, as SQLite does.

Airflow writes its audit log on the event loop, and needs that loop to commit any request. Of two changes that arrive
together, one can hold the write lock while the other stops the loop to wait for it, until it times out and is lost.
"""

import asyncio

from starlette.types import ASGIApp, Receive, Scope, Send


class OneChangeAtATime:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turn = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] not in ("GET", "HEAD"):
            async with self._turn:
                await self._app(scope, receive, send)
        else:
            await self._app(scope, receive, send)


if __name__ == "__main__":
    # This comes first, because it tells the rest of Airflow that the process is a server.
    from airflow.api_fastapi.main import app  # isort: skip
    from airflow.__main__ import main

    app.add_middleware(OneChangeAtATime)
    main()
