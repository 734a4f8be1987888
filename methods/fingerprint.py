"""The identity of a built-in method. A user's has none beforehand: it is known by its outputs."""

import hashlib
import json
import pkgutil
from pathlib import Path

from safetensors import SafetensorError, deserialize, safe_open

from inkmend.core.code_hash import code_hash, with_imports
from inkmend.core.hashing import digest, sha256_of
from inkmend.methods.guidance.config import EXTRACTORS
from inkmend.methods.shipped import shipped_weights
from inkmend.methods.specs import Spec


def fingerprint(spec: Spec) -> str:
    """Of its options, its tensors, and the code that it runs when it restores."""
    entry = spec.entry
    assert entry
    targets = [entry.target]
    weights = [] if entry.pipeline else [spec.weights]
    if entry.guided:
        targets += ["inkmend.methods.guidance.guide", *EXTRACTORS.values()]
        weights.append(shipped_weights("segmenter"))
    code = code_hash(with_imports(target.partition(":")[0] for target in targets))
    sources = [_checkpoint_hash(path) for path in weights if path]
    if entry.pipeline:
        sources.append(str(spec.weights_hash()))
    if spec.untrained:
        sources.append(pkgutil.resolve_name(entry.presets)[spec.untrained].model_dump_json())
    return digest(entry.name, spec.options, code, sources)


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
