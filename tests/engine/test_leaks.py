import json

import pytest

from inkmend.core.errors import BadInput
from inkmend.datasets.dataset import Painting
from inkmend.engine.leaks import Leaks
from inkmend.methods.networks.card import Card
from inkmend.methods.training.corpus import Corpus
from inkmend.runs.record import MethodRecord

OLD_CARD = {
    **dict.fromkeys(["method", "preset", "terms", "command", "device", "validated_on", "inkmend"], "x"),
    **dict.fromkeys(["parameters", "steps", "minutes", "cpu_minutes"], 1),
    **{key: {} for key in ("settings", "data", "validation")},
}


def card_for(images, validation=()):
    held_out = {str(index): Painting(image) for index, image in enumerate(validation)}
    corpus = Corpus({"paintings": [Painting(image) for image in images]}, held_out, "val")
    return Card.model_validate_json(json.dumps(OLD_CARD | {"trained_on": corpus.hashes}))


def test_each_method_is_told_the_images_that_it_trained_on(pictures):
    cards = [card_for(pictures[:2], pictures[2:]), card_for(pictures[1:3]), card_for(pictures[3:])]
    leaks = Leaks(iter([*cards, None, Card.checked(OLD_CARD)]))
    for name, image in zip("cbac", [*pictures[:3], pictures[0]], strict=True):
        leaks.check(name, image[:, ::-1])
    assert [leaks.seen(card) for card in cards] == [("b", "c"), ("a", "b"), ()]


def test_without_hashes_the_overlap_is_unknown(pictures):
    old = Card.checked(OLD_CARD)
    leaks = Leaks([old, None])
    leaks.check("a", pictures[0])
    assert leaks.seen(old) is None
    assert leaks.seen(None) is None
    assert MethodRecord(name="old", track="inpaint", fingerprint="0").seen_in_training is None


@pytest.mark.parametrize("hashes", ["not Base64", "AAAA", "A" * 32, "山"])
def test_damaged_hashes_are_refused(hashes):
    with pytest.raises(BadInput, match="training images is damaged"):
        Card.checked(OLD_CARD | {"trained_on": hashes})


def test_a_fine_tuning_of_unknown_weights_is_never_called_clean(pictures):
    cards = [card_for([picture]).changed(unknown_start=True) for picture in pictures[:2]]
    leaks = Leaks(cards)
    leaks.check("a", pictures[0])
    assert [leaks.seen(card) for card in cards] == [("a",), None]
