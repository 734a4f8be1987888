"""Pictures that a run of a suite lacks, made when a figure asks for them. Its shipped rows come with none."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.system.devices import Machine
from inkmend.core.system.global_state import generators_kept
from inkmend.datasets.images import write_image
from inkmend.engine.cases import Case, DamagedDataset, load_cases
from inkmend.engine.methods import MethodSettings, RunningMethod, build_methods
from inkmend.engine.options import DataOptions
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE
from inkmend.methods.specs import parse_spec
from inkmend.runs.record import MethodRecord
from inkmend.runs.results import CaseName, Results


def with_pictures_on_demand(results: Results) -> Results:
    @cache
    def data() -> DamagedDataset:
        return DamagedDataset(DataOptions(suite=results.record.suite))

    @cache
    def loaded(method: MethodRecord) -> RunningMethod:
        spec = parse_spec(method.stands_for or method.name)
        if spec.weights_hash() != method.weights_sha256:
            raise BadInput(
                f"the row of {method.name} in {results.folder} is of another release's weights, so its "
                "pictures cannot be made; run the suite again with a new --out"
            )
        note(f"Restoring with {method.name}, for its pictures.")
        settings = MethodSettings([method.track], DEFAULT_GUIDANCE, 0, 1, Path.cwd())
        return build_methods([spec], Machine("auto"), settings, ExitStack())[0]  # it starts no process

    def load(name: CaseName) -> Case:
        return next(case for case in load_cases(data(), name[2]) if case.name == name)

    def locate(name: CaseName, what: MethodRecord | str) -> Path:
        path = results.picture_file(name, what)
        if path.exists():
            return path
        if isinstance(what, str):
            case = load(name)
            assert case.hole is not None
            write_image(path, case.painting.image if what == "original" else case.hole)
        elif what.shipped:
            with generators_kept():
                write_image(path, next(loaded(what).outputs([load(name)])).image)
        return path

    return replace(results, locate=locate)
