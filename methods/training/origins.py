"""What a card says that its weights were made from, the checkpoint that they started from included."""

from typing import Any

from inkmend.datasets.likeness import joined
from inkmend.methods.guidance.config import CLASSICAL
from inkmend.methods.networks.card import Card
from inkmend.methods.training.job import Job
from inkmend.methods.training.recipe import Setting


def origins(job: Job, setting: Setting, earlier: Card | None) -> dict[str, Any]:
    """Fields of a `Card`. `earlier` is None from scratch, and for a checkpoint that has no card."""
    corpus = setting.corpus
    fields: dict[str, Any] = {
        "command": job.command(),
        "data": {title: len(source) for title, source in corpus.sources.items()},
        "sketcher": None if setting.guidance.sketcher == CLASSICAL else setting.guidance.sketcher,
    }
    if earlier is None:
        unknown = setting.start is not None
        return fields | {
            "terms": job.terms,
            "trained_on": None if unknown else corpus.hashes,
            "unknown_start": unknown,
        }
    return fields | {
        "terms": "; ".join(dict.fromkeys([earlier.terms, job.terms])),
        "trained_on": earlier.trained_on and joined(earlier.trained_on, corpus.hashes),
        "unknown_start": earlier.unknown_start,
        "earlier": earlier.stages,
    }
