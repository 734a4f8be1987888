"""Copies of one painting in a test set, which are no more independent than its crops are."""

from collections.abc import Iterator, Mapping

import numpy as np

from inkmend.datasets.likeness import COPY_BITS_APART, unpack

_PAIRS_AT_ONCE = 1 << 21


def join_copies(groups: Mapping[str, str], hashes: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """Each image's group, once groups that hold copies of one picture are joined under the first's name.

    By image, `hashes` has a hash of the pixels, and what `likeness.hash_copy` gave.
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
