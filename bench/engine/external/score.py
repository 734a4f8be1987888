"""`bench score`: score folders of restorations that were made elsewhere, at their own size."""

from collections.abc import Sequence
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_own_folder
from inkmend.core.progress import note
from inkmend.core.system.children import SECONDS_A_FILE, process_pool
from inkmend.core.system.devices import Machine
from inkmend.core.tracks import Track
from inkmend.engine.cases import Case
from inkmend.engine.evaluate import evaluate, make_scorer, new_record
from inkmend.engine.executor import LocalExecutor
from inkmend.engine.external.export import EXPORT_FILE, export
from inkmend.engine.external.output_folder import OutputFolder, named_folders
from inkmend.engine.external.reference_folder import ReferenceFolder
from inkmend.engine.manifest import build_manifest
from inkmend.engine.options import ExportOptions, ScoreOptions
from inkmend.metrics.catalog import DEFAULT_METRICS, METRICS, OF_THE_METHOD
from inkmend.metrics.custom import select
from inkmend.runs.results import RECORD_FILE, Results
from inkmend.suite import catalog as suites


def score(options: ScoreOptions) -> Results:
    usual = [name for name in DEFAULT_METRICS if name != "latency"]
    metrics = select(options.metrics or (suites.METRICS if options.suite else usual))
    if costs := [name for name in OF_THE_METHOD if name in metrics]:
        raise BadInput(
            f"{costs[0]} cannot be measured from finished images; use `bench run` with FILE.py:FUNCTION"
        )
    if options.suite and (options.reference or options.masks):
        raise BadInput("a suite has its own originals and masks; leave out --reference and --masks")
    reference = _suite_originals(options.suite, options.offline) if options.suite else options.reference
    if reference is None:
        raise BadInput("name the originals with --reference DIR, or give --suite")
    data = ReferenceFolder(reference, options)
    options = options.changed(track=_track_of(options, data))
    has_masks = data.masks_folder is not None
    hole_only = [name for name in METRICS if name in metrics and name.endswith("-hole")]
    if hole_only and not has_masks:
        raise BadInput(f"{', '.join(hole_only)} needs --masks")
    if options.out:
        require_own_folder(options.out, RECORD_FILE)
    machine = Machine(options.device)
    methods = [
        OutputFolder(name, folder, data, options.track) for name, folder in named_folders(options.restored)
    ]
    files = len(data.paths) * (len(methods) + (2 if has_masks else 1))
    with offline(options.offline), process_pool(files * SECONDS_A_FILE) as data.pool:
        scorer = make_scorer(metrics, options, machine)

        def compare(cases: Sequence[Case]) -> None:
            for method in methods:
                method.compare(cases)

        note(data.describe())
        manifest = build_manifest(data, compare)
        damage, parts = ("stains", "regions") if data.origin.stains else ("masks", "holes")
        if data.export and not data.export.describes(manifest.protocol):
            raise BadInput(
                f"the originals, labels or {damage} are not those that {EXPORT_FILE} beside "
                f"{reference} describes; export them again, or delete that file "
                "to score them as they are"
            )
        if has_masks:
            fractions = manifest.cases.hole_fraction
            note(f"The {parts} cover {fractions.min():.1%} to {fractions.max():.1%} of their images.")
        record = new_record(manifest, metrics, scorer, data.remarks(), options.suite)
        record = record.changed(methods=tuple(method.record(options.force) for method in methods))
        return evaluate(manifest, record, LocalExecutor(data, methods, scorer, machine), options)


def _track_of(options: ScoreOptions, data: ReferenceFolder) -> Track:
    """An export says whether it is of stains."""
    if data.origin.stains:
        if "track" in options.model_fields_set and options.track != Track.STAINS:
            raise BadInput(
                f"{options.reference} is from an export of stains; leave out --track {options.track}"
            )
        return Track.STAINS
    if options.track == Track.STAINS:
        raise BadInput(
            "the stains track needs the stained pictures; give --reference the folder reference/ that "
            "`bench export --track stains` wrote"
        )
    return options.track


def _suite_originals(name: str, offline: bool) -> Path:
    """Of an export in the cache, which is completed if it has to be."""
    import pooch

    folder = Path(pooch.os_cache("inkmend"), "exports", suites.find_suite(name).name)
    export(ExportOptions(suite=name, offline=offline, out=folder))
    return folder / "reference"
