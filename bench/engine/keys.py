"""A measurement's key covers all that its scores depend on, so a stored one is never stale."""

from inkmend.core.code_hash import code_hash, with_imports
from inkmend.core.hashing import digest, numerical_libraries, package_folder
from inkmend.engine.manifest import CaseName, Manifest
from inkmend.engine.methods import MethodKey
from inkmend.metrics.catalog import METRICS
from inkmend.runs.record import MethodRecord, MetricRecord

OutputHashes = dict[CaseName, str]

_HARNESS = (
    "core.system.cost",
    "core.seeds",
    "methods.contract",
    "methods.restorer",
    "engine.methods",
    "engine.executor",
)


def _software() -> list[object]:
    metrics = (f"inkmend.metrics.{file.stem}" for file in package_folder("metrics").glob("*.py"))
    modules = with_imports(metrics) | {f"inkmend.{module}" for module in _HARNESS}
    return [code_hash(modules), numerical_libraries()]


class Keys:
    def __init__(self, manifest: Manifest, metrics: dict[str, MetricRecord], run_id: str) -> None:
        # A user's metric may depend on anything, so its scores hold for one run.
        computed = {
            name: [of.version, of.definition] if name in METRICS else run_id for name, of in metrics.items()
        }
        protocol, self._timed = manifest.protocol, "latency" in computed
        self._common = digest(computed, protocol.seed, protocol.labels_sha256, protocol.readers, _software())
        self._hashes = manifest.hashes
        self._places: dict[tuple[str, str], int] = {cell: place for place, cell in enumerate(manifest.cells)}
        # Of users' methods. In their keys, each output's hash takes the place of a fingerprint.
        self.output_hashes: dict[MethodKey, OutputHashes] = {}

    def original(self, image: str) -> str:
        return self._key(self._hashes[image].image_sha256)

    def case(self, case: CaseName) -> str:
        return self._key(*case, *self._content(case))

    def output(self, method: MethodRecord, case: CaseName) -> str:
        identity = self.output_hashes.get(method.key, {}).get(case, method.fingerprint)
        timing = method.timing if self._timed else None
        return self._key(*case, *self._content(case), *method.key, identity, timing)

    def latest_output(self, method: MethodRecord, case: CaseName) -> str:
        """Under which the hash of a user's method's last output is stored."""
        return self._key(*case, *self._content(case), *method.key)

    def _content(self, case: CaseName) -> tuple[str, str]:
        hashes = self._hashes[case[2]]
        return hashes.image_sha256, hashes.holes_sha256[self._places[case[:2]]]

    def _key(self, *parts: object) -> str:
        return digest(self._common, parts)
