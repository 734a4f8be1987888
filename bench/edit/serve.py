"""`bench edit`: listen on the loopback address, say where, and open the browser."""

import contextvars
import os
import socket
import sys
import webbrowser
from concurrent.futures import ThreadPoolExecutor, wait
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
        config = uvicorn.Config(guard, log_level="error", lifespan="off", ws="none", proxy_headers=False)
        _run(uvicorn.Server(config), listener, editor)


def _run(server: uvicorn.Server, listener: socket.socket, editor: Editor) -> None:
    """In a thread, since the caller's may have an event loop already. Its context holds --offline."""
    with ThreadPoolExecutor(1) as pool:
        serving = pool.submit(contextvars.copy_context().run, server.run, [listener])
        with suppress(KeyboardInterrupt):
            while not wait([serving], 0.5).done:  # on Windows, Ctrl-C cannot break a wait without an end
                pass
        server.should_exit = True
        editor.cancel()  # or the server would wait for a search to end
        serving.result()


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
