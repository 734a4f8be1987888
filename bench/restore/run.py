"""`bench restore`: check every file, then restore each scan and write what was done."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_free
from inkmend.core.progress import note
from inkmend.core.system.devices import Machine
from inkmend.core.tracks import Track
from inkmend.datasets.encoding import require_fit
from inkmend.datasets.scans import read_header
from inkmend.methods.guidance.config import trained_file
from inkmend.methods.registry import find, shipped_weights
from inkmend.methods.specs import Spec, parse_spec
from inkmend.methods.user.process import open_restorer
from inkmend.restore.cleaning import StainRemover
from inkmend.restore.composite import insert_fill
from inkmend.restore.damage import DamagedScan, read_damage
from inkmend.restore.filling import Filler, ScanMaps
from inkmend.restore.jobs import RestoreOptions, ScanTask, find_restorations
from inkmend.restore.preview import Preview
from inkmend.restore.record import File, Files, RestorationSettings, Step, read_record
from inkmend.restore.results import Restoration, write_restoration


@dataclass(frozen=True)
class _Job:
    task: ScanTask
    files: Files
    settings: RestorationSettings


@dataclass(frozen=True)
class _Opened:
    """A scan, and all that can be made of it without a network."""

    damage: DamagedScan
    image: Image
    preview: Preview
    hashes: dict[str, File]

    @classmethod
    def of(cls, job: _Job, damage: DamagedScan) -> "_Opened":
        if job.task.sources.mask:
            _ = damage.unknown  # which is kept
        image = damage.scan.srgb()
        preview = Preview(image, damage.hole, damage.stains.hole if damage.stains else None)
        return cls(damage, image, preview, File.of_each(job.task.sources.files))


def restore(options: RestoreOptions) -> Iterator[Files | None]:
    """Yields each scan's files once they are written, or None if the method failed on that scan."""
    options.require_damage()
    with offline(options.offline), ExitStack() as stack:
        spec = _method(options) if options.mask else None
        cleaner = (
            trained_file(options.cleaner or shipped_weights("cleaner"), "cleaner") if options.stains else None
        )
        jobs, read = _check(options, spec, cleaner)
        if not jobs:
            return
        # The first scan is made ready while PyTorch and the networks load.
        early = {
            jobs[0].task: stack.enter_context(ThreadPoolExecutor(1)).submit(_Opened.of, jobs[0], read.pop())
        }

        def opened(job: _Job) -> _Opened:
            if job.task in early:
                return early.pop(job.task).result()
            return _Opened.of(job, read_damage(job.task.sources, options))

        machine = Machine(options.device)
        filler = _open_filler(spec, options, machine, stack) if spec else None
        remover = (
            StainRemover.load(cleaner, machine.device(), options.tile, options.joins == "even")
            if cleaner
            else None
        )
        for job in jobs:
            try:
                _restore_scan(job, opened(job), options, remover, filler, machine)
            except MethodFailed as error:
                note(f"{job.task.sources.image} was not restored: {error}")
                yield None
            else:
                yield job.files


def _default_method(options: RestoreOptions) -> str:
    if options.semantic:
        return "ssgr-map"
    return "ssgr" if options.sketch else "texture-transfer"


def _method(options: RestoreOptions) -> Spec:
    spec = parse_spec(options.method or _default_method(options))
    if options.semantic and not options.sketch and spec.weights == find("ssgr").weights:
        note("ssgr has not learnt to paint from a semantic map alone; ssgr-map has.")
    return spec


def _open_filler(spec: Spec, options: RestoreOptions, machine: Machine, stack: ExitStack) -> Filler:
    method = stack.enter_context(open_restorer(spec, machine, options.guidance()))
    filler = Filler(method, options.tile, options.seed)
    if not filler.reads_maps and Track.INPAINT not in method.tracks:
        raise BadInput(f"{method.name} fills no losses; choose another --method. Stains go to --stains.")
    if options.semantic and not filler.reads_maps:
        raise BadInput(f"{method.name} takes no semantic map; leave out --semantic, or use ssgr-map.")
    if not options.guided and Track.INPAINT not in method.tracks:
        raise BadInput(f"{method.name} needs maps; give --semantic and --sketch (see `bench guide`).")
    return filler


def _check(
    options: RestoreOptions, spec: Spec | None, cleaner: Path | None
) -> tuple[list[_Job], list[DamagedScan]]:
    """What is still to be written, and the first of those scans, in a list from which it can be taken.

    All is decoded now, so that no bad file is met hours into the work.
    """
    tasks, guidance = find_restorations(options), options.guidance()
    carry_on = options.image.is_dir() and not options.overwrite
    jobs, first, faults = list[_Job](), list[DamagedScan](), []

    @cache
    def settings_for(losses: bool, stains: bool) -> RestorationSettings:
        return RestorationSettings.of(options, spec if losses else None, cleaner if stains else None)

    for task in tasks:
        sources = task.sources
        try:
            header = read_header(sources.image)
            files = task.outputs(header, options.alternatives)
            require_fit(files["restored"], header)
            settings = settings_for(sources.mask is not None, sources.stains is not None)
            earlier = read_record(files["record"]) if carry_on else None
            if earlier and earlier.describes(settings, sources.files, files):
                note(f"{sources.image} is skipped: {files['restored']} was made from it in the same way.")
            else:
                first.append(read_damage(sources, options))
                first[-1].announce(sources)
                del first[1:]
                jobs.append(_Job(task, files, settings))
        except BadInput as error:
            faults.append(str(error))
    if faults:
        raise BadInput(" ".join(faults))
    inputs = [path for task in tasks for path in task.sources.files.values()]
    method_files = (spec.file, spec.weights) if spec else ()
    inputs += filter(None, (*method_files, cleaner, *guidance.files))
    require_free([path for job in jobs for path in job.files.values()], inputs, options.overwrite)
    return jobs, first


def _restore_scan(
    job: _Job,
    opened: _Opened,
    options: RestoreOptions,
    remover: StainRemover | None,
    filler: Filler | None,
    machine: Machine,
) -> None:
    sources, damage, image = job.task.sources, opened.damage, opened.image
    scan, name, steps = damage.scan, sources.image.name, list[Step]()
    stains = None if damage.stains is None else damage.stains.hole
    if remover and stains is not None:
        steps = remover.clean(scan, stains, damage.lost, f"Cleaning {name}", shown=image)
        for step in steps:
            x, y, width, height = step.place
            note(
                f"{name}: a step in tone at x={x + width // 2}, y={y + height // 2} is taken for a join, and "
                f"spread over the {step.details['band']} marked pixels across it; --joins keep leaves it."
            )
    fills: Iterator[Image] = iter(())
    if filler and sources.mask:
        fills = _fills(filler, damage, image, options, machine)
        next(fills)
    work = Restoration(
        scan, damage.hole, stains, opened.preview, job.settings, sources.files, steps, image, opened.hashes
    )
    _, remarks = write_restoration(work, job.files, machine, overwrite=options.overwrite, alternatives=fills)
    for remark in remarks:
        note(remark)


def _fills(
    filler: Filler, damage: DamagedScan, image: Image, options: RestoreOptions, machine: Machine
) -> Iterator[Image]:
    """Each turn puts another fill into the scan, and into `image`, which shows it."""
    scan, maps = damage.scan, None
    if options.guided and filler.reads_maps:
        from inkmend.restore.maps import completed_maps  # imports torch, which classical methods do without

        maps = completed_maps(damage, options, machine.device())
    elif damage.sketch is not None:
        maps = ScanMaps.of_drawing(damage.sketch)
    for index in range(options.alternatives):
        title = f"Restoring {scan.path.name}" + (f", fill {index + 1}" if options.alternatives > 1 else "")
        filler.alternative(index).fill(image, damage.unknown, damage.hole, maps, title, hints=damage.hints)
        insert_fill(scan, image, damage.hole, damage.unknown, options.rim)
        yield image
