"""The rows of the stains track: the pictures as they are, and what a reader must know of the others."""

from collections.abc import Iterator, Sequence

from inkmend.core.tracks import Track
from inkmend.engine.cases import Case
from inkmend.engine.methods import Output
from inkmend.masks.stain_sources import GeneratedStains, StainFolder
from inkmend.methods.networks.card import Card
from inkmend.runs.record import MethodRecord

UNTOUCHED_STAINS = MethodRecord(
    name="(untouched)", track=Track.STAINS, fingerprint="untouched", untouched=True
)

_REPAINTING = {
    Track.INPAINT: "Repainting: the method fills holes, so it was given the region erased.",
    Track.GUIDED: "Guided repainting: the method was given the region erased, with the semantic map, sketch "
    "and style that were read from the stained picture.",
}


class Untouched:
    key = UNTOUCHED_STAINS.key

    def outputs(self, cases: Sequence[Case]) -> Iterator[Output]:
        return (Output(case.picture) for case in cases)


def remarks_on_repainting(methods: Sequence[MethodRecord]) -> list[str]:
    return [
        remark for track, remark in _REPAINTING.items() if any(each.repaints == track for each in methods)
    ]


def remarks_on_training(card: Card | None, sources: Sequence[object]) -> Iterator[str]:
    """What a network that has learnt to clean has seen of a run's stains."""
    if card is None or not card.cleans:
        return
    if any(isinstance(source, GeneratedStains) for source in sources):
        yield "It trained on other stains from the same generators, which favours it on the generated kinds."
    learnt = card.real_stains
    for folder in (source for source in sources if isinstance(source, StainFolder)):
        if seen := len(folder.hashes.intersection(learnt or ())):
            yield (
                f"It trained on {seen:,} of the {len(folder.hashes):,} real stains in {folder.kind}, "
                "which flatters its scores on them."
            )
        elif learnt is None or card.unknown_start:
            yield f"It is not known whether it trained on the real stains in {folder.kind}."
