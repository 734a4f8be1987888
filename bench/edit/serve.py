"""`bench edit`: listen on the loopback address, say where, and open the browser."""

import os
import socket
import sys
import webbrowser
from contextlib import closing, suppress

import uvicorn

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import offline
from inkmend.core.progress import note
from inkmend.edit.editor import Editor
from inkmend.edit.options import EditOptions
from inkmend.edit.server import application
from inkmend.edit.tasks import in_background

_HOST = "127.0.0.1"
_PORT = 8642  # the same each time if it can be, since a browser keeps its preferences by port


def serve(options: EditOptions) -> None:
    """Until Ctrl-C."""
    with offline(options.offline), _listening(options.port) as listener, closing(Editor(options)) as editor:
        in_background(editor.read_ahead)
        guard, port = application(editor), listener.getsockname()[1]
        note(f"Your work is saved in {editor.out} as you go. Stop the editor with Ctrl-C.")
        print(f"http://{_HOST}:{port}/{guard.secret}/", flush=True)
        if not options.no_browser and _has_screen():
            address = f"http://{_HOST}:{port}/{guard.ticket()}"
            in_background(lambda: webbrowser.open(address))
        with suppress(KeyboardInterrupt):
            _Server(guard, editor).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, app: object, editor: Editor) -> None:
        settings = {"log_level": "error", "lifespan": "off", "ws": "none", "proxy_headers": False}
        super().__init__(uvicorn.Config(app, **settings))  # type: ignore[arg-type]
        self._editor = editor

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._editor.cancel()  # or it would wait for a search to end
        await super().shutdown(sockets)


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, _PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((_HOST, 0))
        raise BadInput(
            f"port {port} cannot be used ({os.strerror(error.errno or 0).lower()}); give another."
        ) from error


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
