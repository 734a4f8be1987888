"""Keeping out all but the user's own page: other users of the machine, and other sites in the browser."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 1 << 20  # of a request's body

# Any port, since an SSH tunnel may end at another than ours.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Passes on only requests whose path begins with the secret."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.secret = secrets.token_urlsafe(24)
        self._ticket: str | None = None

    def ticket(self) -> str:
        """A path that leads to the page once. Other users can read the command that starts a browser."""
        self._ticket = secrets.token_urlsafe(24)
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._own_answer(scope["path"], Headers(scope=scope)) or self._app
        await app({**scope, "root_path": f"/{self.secret}"}, receive, send_with_headers)

    def _own_answer(self, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The editor answers only its own page, at 127.0.0.1 or localhost.", 403)
        first, slash, _ = path.removeprefix("/").partition("/")
        if self._ticket and _equal(first, self._ticket):
            self._ticket = None
            return RedirectResponse(f"/{self.secret}/")
        if not _equal(first, self.secret):
            return PlainTextResponse("Open the whole address that `bench edit` printed.", 403)
        if not slash:
            return RedirectResponse(f"/{self.secret}/")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
            return PlainTextResponse(f"A request must state its length, of at most {MOST_BYTES} bytes.", 413)
        return None


def _equal(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
