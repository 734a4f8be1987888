import io
import itertools
import socket
import threading
from contextlib import ExitStack

import httpx
import numpy as np
import PIL.Image
import pytest
import pyvips
import uvicorn

from inkmend.edit.editor import Editor
from inkmend.edit.options import EditOptions
from inkmend.edit.server import application

_ids = itertools.count()


class Client:
    """Asks what the page asks."""

    def __init__(self, address, editor=None):
        self.address, self.editor, self.index = address, editor, 0
        self.http = httpx.Client(base_url=address, trust_env=False, timeout=120, verify=False)

    def get(self, path, **query):
        return self.http.get(f"api/scans/{self.index}/{path}", params=query)

    def post(self, path, **body):
        return self.http.post(f"api/scans/{self.index}/{path}", json=body).json()

    def step(self, action, **fields):
        """Waits for the repairs too."""
        answer = self.post("step", **{"id": str(next(_ids)), "method": "telea", "action": action} | fields)
        self.settle()
        return answer

    def box(self, x, y, width, height, action="mark", **fields):
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        return self.step(action, dabs=[(*corner, 0) for corner in corners], closed=True, **fields)

    def settle(self):
        while (state := self.get("state").json())["waiting"] and not state["paused"]:
            threading.Event().wait(0.02)
        return state

    def picture(self, kind="repaired", level=0):
        """The first tile."""
        return np.asarray(PIL.Image.open(io.BytesIO(self.get(f"tiles/{kind}/{level}/0/0").content)))

    def marks(self, bit=1):
        flags = np.frombuffer(self.get("tiles/marks/0/0/0").content, np.uint8).reshape(512, 512)
        return (flags & bit)[: self.facts["height"], : self.facts["width"]] > 0

    def open(self, index=0):
        self.index = index
        self.facts = self.post("open")
        return self.facts

    def export(self):
        return self.post("export", head=self.settle()["head"])


@pytest.fixture(scope="session")
def connect():
    return Client


@pytest.fixture
def edit():
    """Starts an editor on a loopback port. Its method needs no network, unless a test chooses another."""
    with ExitStack() as stack:

        def start(image, method=("telea",), **options):
            editor = Editor(EditOptions(image=image, method=method, device="cpu", **options))
            guard, listener = application(editor), socket.create_server(("127.0.0.1", 0))
            server = uvicorn.Server(uvicorn.Config(guard, log_level="error", lifespan="off", ws="none"))
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}/{guard.secret}/", editor)
            client.guard = guard
            stack.callback(editor.close)
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(client.http.close)
            client.open()
            return client

        yield start


@pytest.fixture(scope="session")
def paint_and_loss():
    """Grainy ground that darkens to the right, 300 x 400, with a white loss across the edge of a block."""
    ground = np.linspace([190, 160, 110], [130, 110, 80], 400) + np.random.default_rng(0).normal(
        0, 2, (300, 400, 1)
    )
    loss = np.zeros((300, 400), bool)
    loss[100:130, 240:280] = True
    return ground.astype(np.uint8), loss


@pytest.fixture
def scan(tmp_path, paint_and_loss):
    """That picture as a 16-bit TIFF in Display P3."""
    image, loss = paint_and_loss
    samples = np.where(loss[..., None], 250, image).astype(np.uint16) * 256
    samples += np.random.default_rng(1).integers(256, size=samples.shape, dtype=np.uint16)
    path = tmp_path / "scans" / "scroll.tif"
    path.parent.mkdir()
    pyvips.Image.new_from_array(samples, interpretation="rgb16").tiffsave(
        str(path), profile="p3", xres=20, yres=20
    )
    return path
