"""Perceptual hashes, which recognise a picture after resizing, compression, a centre crop or mirroring.

The hash is the standard pHash at 16x16 bits. At the usual 8x8, copies and unrelated paintings lie too close
together to be told apart among millions of pairs. Checkpoints store these hashes, so the definition is fixed.
"""

import base64
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from inkmend.core.arrays import Image
from inkmend.datasets.images import crop_square

# Of 256 bits. Resizing and JPEG changed at most 20, and different paintings differed in at least 86.
MOST_BITS_APART = 48
COPY_BITS_APART = 24  # within one set, where look-alikes (aligned faces) are likelier than other scans
HASH_BYTES = 32

_SIDE = 64
_FREQUENCIES = 16
_COSINES = np.cos(np.outer(np.arange(_FREQUENCIES), np.arange(_SIDE) + 0.5) * np.pi / _SIDE)
_FAINTEST_MARKS = 1  # grey levels
_LEAST_SHARE_OF_STRONGEST = 0.05

_PAIRS_AT_ONCE = 1 << 21


def hash_images(images: Iterable[Image]) -> str:
    """In Base64. An oblong is hashed by its centre square, and whole, for copies that were squashed."""
    hashes = set()
    for image in images:
        for view in [image] if image.shape[0] == image.shape[1] else [image, crop_square(image)]:
            hashes.add(phash(thumbnail(view)))
    return base64.b64encode(b"".join(sorted(hashes))).decode()


def unpack(hashes: str) -> NDArray[np.uint64]:
    """What `hash_images` gave, a row a hash."""
    return _rows(base64.b64decode(hashes, validate=True))


def joined(*hashes: str) -> str:
    """Several results of `hash_images` as one."""
    rows = np.unique(np.concatenate([unpack(each) for each in hashes]), axis=0)
    return base64.b64encode(rows.tobytes()).decode()


def probes(image: Image) -> NDArray[np.uint64]:
    """What to look an image up by: its centre square, either way round. No rows for a near-blank one."""
    small = thumbnail(crop_square(image))
    return _rows(b"" if _is_blank(small) else phash(small) + phash(small[:, ::-1]))


def hash_copy(image: Image) -> str:
    """`probes` in Base64."""
    return base64.b64encode(probes(image).tobytes()).decode()


def is_among(wanted: NDArray[np.uint64], known: NDArray[np.uint64]) -> bool:
    return any((np.bitwise_count(known ^ row).sum(axis=1) <= MOST_BITS_APART).any() for row in wanted)


def thumbnail(image: Image) -> NDArray[np.float64]:
    grey = PIL.Image.fromarray(image).convert("L")
    return np.asarray(grey.resize((_SIDE, _SIDE), PIL.Image.Resampling.LANCZOS), np.float64)


def phash(small: NDArray[np.float64]) -> bytes:
    """Which of a thumbnail's lowest frequencies lie above their median."""
    spectrum = _COSINES @ small @ _COSINES.T
    return np.packbits(spectrum > np.median(spectrum)).tobytes()


def _is_blank(small: NDArray[np.float64]) -> bool:
    """A bare sheet's hash describes its mount or a seal, which other sheets share."""
    step = _SIDE // _FREQUENCIES
    coarse = small.reshape(_FREQUENCIES, step, _FREQUENCIES, step).mean(axis=(1, 3))
    # The mixed derivative is blind to shading and to a mount's straight edges.
    marks = np.abs(np.diff(np.diff(coarse, axis=0), axis=1))
    return bool(np.quantile(marks, 0.8) < max(_FAINTEST_MARKS, _LEAST_SHARE_OF_STRONGEST * marks.max()))


def _rows(hashes: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(hashes, np.uint64).reshape(-1, HASH_BYTES // 8)


def join_copies(groups: Mapping[str, str], hashes: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """Each image's group, once groups that hold copies of one picture are joined under the first's name.

    Copies are no more independent than crops are. By image, `hashes` has a hash of the pixels,
    and what `hash_copy` gave.
    """
    parents = {group: group for group in groups.values()}

    def root(group: str) -> str:
        while parents[group] != group:
            group = parents[group]
        return group

    first: dict[str, str] = {}
    links = [(name, first.setdefault(content, name)) for name, (content, _) in hashes.items()]
    perceptual = {name: hashes[name][1] for name in first.values() if hashes[name][1]}
    for link in [*links, *_alike(perceptual)]:
        kept, joined = sorted(root(groups[name]) for name in link)
        parents[joined] = kept
    return {name: root(group) for name, group in groups.items()}


def _alike(perceptual: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Pairs are sifted by their hashes' first word, which few pass."""
    names = list(perceptual)
    if not names:
        return
    hashes = np.stack([unpack(each) for each in perceptual.values()])  # image, plain or mirrored, word
    step = max(_PAIRS_AT_ONCE // len(names), 1)
    for way in (0, 1):
        words = np.ascontiguousarray(hashes[:, way, 0])
        for start in range(0, len(names), step):
            near = np.bitwise_count(hashes[start : start + step, 0, :1] ^ words[start:]) <= COPY_BITS_APART
            one, other = (start + index for index in np.divmod(np.flatnonzero(near), near.shape[1]))
            apart = np.bitwise_count(hashes[one, 0] ^ hashes[other, way]).sum(axis=1)
            alike = (apart <= COPY_BITS_APART) & (one != other)
            yield from ((names[a], names[b]) for a, b in zip(one[alike], other[alike], strict=True))
