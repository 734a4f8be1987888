"""The identity of a built-in method. A user's has none beforehand: it is known by its outputs."""

import hashlib
import json
from pathlib import Path

from safetensors import SafetensorError, deserialize, safe_open

from inkmend.core.hashing import digest, methods_code, sha256_of
from inkmend.methods.registry import shipped_weights
from inkmend.methods.specs import Spec


def fingerprint(spec: Spec) -> str:
    """Of its options, its tensors, and the methods' code."""
    entry = spec.entry
    assert entry
    weights = []
    if spec.weights:
        weights.append(spec.weights_hash() if entry.pipeline else _checkpoint_hash(spec.weights))
    if entry.guided:
        weights.append(_checkpoint_hash(shipped_weights("segmenter")))
    return digest(entry.name, spec.options, spec.untrained, methods_code(), weights)


def _checkpoint_hash(path: Path) -> str:
    """Of a card, only the settings count, from which the network and its sampler are built."""
    try:
        with safe_open(path, "numpy") as file:
            settings = json.loads((file.metadata() or {})["inkmend"])["settings"]
    except (SafetensorError, KeyError, ValueError):  # not from `bench train`
        return sha256_of(path)
    tensors = {
        name: [tensor["dtype"], tensor["shape"], hashlib.sha256(tensor["data"]).hexdigest()]
        for name, tensor in deserialize(path.read_bytes())
    }
    return digest(tensors, settings | {"departures": None})
