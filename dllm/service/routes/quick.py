"""A short way through FastAPI for answers, which are nearly all of an exam's requests."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError


class QuickRoute(APIRoute):
    """For a coroutine that takes `body`, and the path's parts or `request`. Anything amiss takes FastAPI's own way."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        usual, body_type = super().get_route_handler(), self.endpoint.__annotations__["body"]

        async def handle(request: Request) -> Response:
            try:
                body = body_type.model_validate_json(await request.body())
            except ValidationError:
                return await usual(request)
            reply = await self.endpoint(body=body, **request.path_params or {"request": request})
            return Response(reply.model_dump_json(), media_type="application/json")

        return handle
