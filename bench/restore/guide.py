"""`bench guide`: maps for an expert to correct. In the hole they are read from an automatic restoration.

A blank there would not be neutral: to the guided network a white sketch means bare paper.
"""

from pathlib import Path

import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_free, together
from inkmend.core.system.devices import Machine
from inkmend.datasets.classes import PALETTE
from inkmend.datasets.images import write_image
from inkmend.masks.morphology import grown
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.restore.damage import Sources, read_damage
from inkmend.restore.filling import Filler
from inkmend.restore.legend import gimp_palette, legend
from inkmend.restore.options import DRAFT_METHOD, GuideOptions
from inkmend.restore.preview import MARK

_NAMES = ("semantic.png", "sketch.png", "draft.png", "legend.png", "classes.gpl")


def write_guides(options: GuideOptions) -> list[Path]:
    if options.image.is_dir():
        raise BadInput(f"{options.image} is a folder; `bench guide` takes one image.")
    sources, guidance = Sources(options.image, options.mask), options.guidance()
    names = _NAMES if options.mask is None else (*_NAMES, "outline.png")
    files = [options.out / name for name in names]
    require_free(files, sources.files.values(), False)
    damage = read_damage(sources, options)
    if options.mask is not None:
        damage.announce(sources)
    draft, hole, unknown = damage.scan.srgb(), damage.hole, damage.unknown
    del damage  # its full-depth samples are the largest thing held

    from inkmend.restore.maps import require_networks, semantic_map, sketch_map

    machine = Machine(options.device)
    with offline(options.offline):
        require_networks(machine.device(), guidance, semantic=True, style=False)
        extractor = guidance.extractor(machine.device())
        if unknown.any():
            filler = Filler(
                load_restorer(parse_spec(DRAFT_METHOD), machine.device), options.tile, options.seed
            )
            try:
                filler.fill(draft, unknown, unknown, None, f"Drafting {options.image.name}")
            except MethodFailed as error:
                raise MethodFailed(f"{options.image} was not drafted: {error}") from error
        semantic = semantic_map(draft, machine.device(), guidance)
        sketch = sketch_map(draft, machine.device(), extractor)

    require_free(files, sources.files.values(), False)
    with together(files) as hidden:
        partial = dict(zip(names, hidden, strict=True))
        write_image(partial["semantic.png"], PALETTE[semantic])
        write_image(partial["sketch.png"], sketch)
        write_image(partial["draft.png"], draft)
        write_image(partial["legend.png"], legend())
        partial["classes.gpl"].write_text(gimp_palette(), encoding="utf-8", newline="\n")
        if options.mask is not None:
            write_image(partial["outline.png"], _outline(hole))
    return files


def _outline(hole: Hole) -> Image:
    """A transparent layer with a line just outside the hole, so that it hides nothing to be edited."""
    layer = np.zeros((*hole.shape, 4), np.uint8)
    layer[grown(hole, 1 + min(hole.shape) // 1000) & ~hole] = (*MARK, 255)
    return layer
