"""The pages: static files, which hold no secret and call the same API as any other client."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import APIRouter, Response

STATIC = Path(__file__).parent / "static"
PAGES = {"teacher.html": "/", "student.html": "/test", "docs.html": "/docs"}
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
HEADERS = {
    # Trusted types make the browser refuse to read any string as markup, so that an exercise's text can only be text.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def _sender(file: Path) -> Callable[[], Awaitable[Response]]:
    content = file.read_bytes()

    async def send() -> Response:
        return Response(content, headers=HEADERS, media_type=TYPES[file.suffix])

    return send


router = APIRouter(include_in_schema=False)
for file in STATIC.iterdir():
    if file.suffix in TYPES:
        router.get(PAGES.get(file.name, f"/static/{file.name}"))(_sender(file))
