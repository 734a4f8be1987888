"""CLP-2K (Yang et al., doi:10.1007/s00521-023-09343-w). SSGR states no split, so `validation` is the test."""

from inkmend.datasets.dataset import Split
from inkmend.datasets.listing import find_images, say_passed_over
from inkmend.datasets.published.listed import Listed, require_part, with_validation
from inkmend.datasets.published.xue import numbered

_NEIGHBOURS = 10


def open_split(split: Split) -> Listed:
    part = "validation" if split == "test" else "training"
    folder = require_part("clp2k", f"images/{part}")
    images = find_images(folder)
    labels = find_images(require_part("clp2k", f"annotations/{part}"), include_maps=True)
    say_passed_over(folder, sorted(images.keys() - labels.keys()), "having no label map")
    names = images.keys() & labels.keys()
    if split != "test":
        tested = set(map(_group, find_images(require_part("clp2k", "images/validation"))))
        neighbours = {name for name in names if _group(name) in tested}
        say_passed_over(folder, sorted(neighbours), "likely crops of test paintings")
        names -= neighbours
    return Listed("clp2k", split, with_validation(names, split, _group), images.__getitem__, _group, labels)


def _group(name: str) -> str:
    """Its files are named as Xue's are, where neighbouring numbers are often crops of one painting."""
    place = numbered(name)
    return f"{place[0]} run {place[1] // _NEIGHBOURS}" if place else name
