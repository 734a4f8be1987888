"""Which test images a method has trained on, going by the perceptual hashes in its checkpoint's card.

A check takes a few milliseconds, keeps no pixels, and may run in any thread.
"""

from collections.abc import Iterable

from inkmend.core.arrays import Image
from inkmend.datasets.likeness import is_among, probes, unpack
from inkmend.methods.networks.card import Card


class Leaks:
    def __init__(self, cards: Iterable[Card | None]) -> None:
        # Methods that trained on the same paintings share one search.
        corpora = {card.trained_on for card in cards if card and card.trained_on is not None}
        self._known = {hashes: unpack(hashes) for hashes in corpora}
        self._seen: dict[str, set[str]] = {hashes: set() for hashes in corpora}

    def check(self, name: str, image: Image) -> None:
        if not self._known:
            return
        wanted = probes(image)
        for hashes, known in self._known.items():
            if is_among(wanted, known):
                self._seen[hashes].add(name)

    def seen(self, card: Card | None) -> tuple[str, ...] | None:
        """The names of the checked images that it trained on; None where its training images are unknown."""
        if card is None or card.trained_on is None:
            return None
        seen = tuple(sorted(self._seen[card.trained_on]))
        return None if card.unknown_start and not seen else seen
