"""`bench guide`: maps for an expert to correct. In the hole they are read from an automatic restoration.

A blank there would not be neutral: to the guided network a white sketch means bare paper.
"""

from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_free, together
from inkmend.core.system.devices import Machine
from inkmend.datasets.classes import PALETTE, Class
from inkmend.datasets.images import write_image
from inkmend.masks.morphology import grown
from inkmend.restore.damage import read_damage
from inkmend.restore.jobs import ScanFiles, ScanOptions
from inkmend.restore.labelme import require_labels
from inkmend.restore.maps import draw_draft, require_networks, semantic_map, sketch_map
from inkmend.restore.preview import MARK

_NAMES = ("semantic.png", "sketch.png", "draft.png", "outline.png", "legend.png", "classes.gpl")
_ROW = 32  # pixels of the legend


def write_guides(options: ScanOptions) -> list[Path]:
    if options.image.is_dir():
        raise BadInput(f"{options.image} is a folder; `bench guide` takes one image.")
    sources, files = ScanFiles(options.image, options.mask), [options.out / name for name in _NAMES]
    require_free(files, sources.files.values(), options.overwrite)
    require_labels(sources.files.values(), options.labels)
    damage = read_damage(sources, options)
    damage.announce(sources)
    draft, hole, unknown = damage.scan.srgb(), damage.hole, damage.unknown
    del damage  # its full-depth samples are the largest thing held

    with offline(options.offline):
        device, guidance = Machine(options.device).device(), options.guidance()
        require_networks(device, guidance, semantic=True, style=False)
        extractor = guidance.extractor(device)
        draw_draft(draft, unknown, options, device)
        semantic, sketch = semantic_map(draft, device, guidance), sketch_map(draft, device, extractor)

    require_free(files, sources.files.values(), options.overwrite)
    with together(files) as hidden:
        partial = dict(zip(_NAMES, hidden, strict=True))
        write_image(partial["semantic.png"], PALETTE[semantic])
        write_image(partial["sketch.png"], sketch)
        write_image(partial["draft.png"], draft)
        write_image(partial["outline.png"], _outline(hole))
        write_image(partial["legend.png"], _legend())
        partial["classes.gpl"].write_text(_gimp_palette(), encoding="utf-8", newline="\n")
    return files


def _outline(hole: Hole) -> Image:
    """A transparent layer with a line just outside the hole, so that it hides nothing to be edited."""
    layer = np.zeros((*hole.shape, 4), np.uint8)
    layer[grown(hole, 1 + min(hole.shape) // 1000) & ~hole] = (*MARK, 255)
    return layer


def _legend() -> Image:
    sheet = PIL.Image.new("RGB", (10 * _ROW, len(Class) * _ROW + 8), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(18)
    for kind in Class:
        top, code = kind * _ROW + 8, f"#{PALETTE[kind].tobytes().hex()}"
        pen.rectangle((8, top, 2 * _ROW, top + _ROW - 8), code)
        pen.text((2 * _ROW + 12, top), kind.name.lower(), "black", font)
        pen.text((7 * _ROW, top), code, "black", font)
    return np.array(sheet)


def _gimp_palette() -> str:
    rows = ["{:3} {:3} {:3}\t{}".format(*PALETTE[kind], kind.name.lower()) for kind in Class]
    return "\n".join(["GIMP Palette", "Name: inkmend classes", "Columns: 5", "#", *rows, ""])
