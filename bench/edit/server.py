"""The addresses that the page asks for. None holds a path: a scan is named by its place in the list."""

import json
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from inkmend.edit.actions import ACTIONS, Pixel, Rectangle
from inkmend.edit.editor import Editor
from inkmend.edit.guard import Guard
from inkmend.edit.marking import Layer
from inkmend.edit.refusals import Refusal, as_refusal

# Stated here, since on Windows the system's own table may call a script plain text.
_MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class _Query(BaseModel):
    since: int = 0
    x: Pixel = 0
    y: Pixel = 0
    layer: Layer = "loss"
    reach: int = Field(0, ge=0, le=256)


class _View(BaseModel):
    view: Rectangle


class _Export(BaseModel):
    head: str | None


def application(editor: Editor) -> Guard:
    def tile(index: int, kind: str, level: int, column: int, row: int, **_: object) -> Response:
        session = editor.session(index)
        tiles, layers = session.tiles, session.work.layers
        makers = {
            "original": tiles.original,
            "repaired": tiles.repaired,
            "marks": tiles.marks,
            "guides": tiles.guides,
        }
        if kind not in makers or not tiles.exists(level, column, row):
            return Response(status_code=404)
        content = makers[kind](layers, level, column, row)
        if kind == "marks":
            return Response(
                content, headers={"Content-Encoding": "deflate"}, media_type="application/octet-stream"
            )
        return Response(content, media_type="image/png")

    # A change opens its scan if another tab has closed it. Looking does not, or two tabs would take turns.
    looks: dict[str, Callable[..., object]] = {
        "state": lambda index, query, **_: editor.session(index).state(query.since),
        "part": lambda index, query, **_: editor.session(index).part(
            query.x, query.y, query.layer, query.reach
        ),
        "proposals": lambda index, query, **_: editor.session(index).proposals(query.layer),
        "tiles/{kind}/{level:int}/{column:int}/{row:int}": tile,
    }
    changes: dict[str, Callable[..., object]] = {
        "open": lambda index, **_: editor.open(index, afresh=True).facts(),
        "step": lambda index, body, **_: editor.open(index).step(ACTIONS.validate_json(body)),
        "undo": lambda index, **_: editor.open(index).undo(),
        "redo": lambda index, **_: editor.open(index).redo(),
        "cancel": lambda index, **_: editor.session(index).cancel(),
        "resume": lambda index, **_: editor.session(index).resume(),
        "prepare-clicks": lambda index, body, **_: editor.session(index).selecting.prepare_clicks(
            _View.model_validate_json(body).view
        ),
        "export": lambda index, body, **_: editor.open(index).export(_Export.model_validate_json(body).head),
    }
    routes = [
        Route(f"/api/scans/{{index:int}}/{path}", _endpoint(handler), methods=[method])
        for method, handlers in (("GET", looks), ("POST", changes))
        for path, handler in handlers.items()
    ]
    return Guard(
        Starlette(routes=[Route("/api/offer", _endpoint(lambda **_: editor.offer())), *routes, *_page()])
    )


def _endpoint(handler: Callable[..., object]) -> Callable[[Request], Awaitable[Response]]:
    """It runs in a thread. Whatever goes wrong becomes an answer that the page can put into words."""

    async def endpoint(request: Request) -> Response:
        body = await request.body()
        try:
            query = _Query.model_validate(dict(request.query_params))
            answer = await run_in_threadpool(handler, query=query, body=body, **request.path_params)
        except ValidationError as error:
            first = error.errors()[0]
            return _refused(Refusal("refused", f"{'.'.join(map(str, first['loc']))}: {first['msg']}"), 400)
        except Exception as error:
            return _refused(as_refusal(error), 409)
        return answer if isinstance(answer, Response) else _json(answer, 200)

    return endpoint


def _refused(refusal: Refusal, status: int) -> Response:
    return _json({"code": refusal.code, "detail": refusal.detail}, status)


def _json(content: Any, status: int) -> Response:
    """In ASCII, which can also carry a file name that is not UTF-8."""
    return Response(json.dumps(content), status, media_type="application/json")


def _page() -> list[Route]:
    def served(path: Path) -> Callable[[Request], Response]:
        return lambda _: Response(path.read_bytes(), media_type=_MEDIA[path.suffix])

    folder = Path(str(files("inkmend.edit")), "page")
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.suffix in _MEDIA}
    return [Route(f"/{name}", served(path)) for name, path in (paths | {"": paths["index.html"]}).items()]
