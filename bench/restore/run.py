"""`bench restore`: check every file, then restore each scan and write what was done."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_free, together
from inkmend.core.progress import note
from inkmend.core.system.devices import Machine
from inkmend.core.wording import counted
from inkmend.datasets.encoding import is_lossy, require_fit, write_layer, write_scan
from inkmend.datasets.images import write_image
from inkmend.datasets.scans import read_header
from inkmend.methods.registry import find
from inkmend.methods.specs import parse_spec
from inkmend.methods.user.process import open_restorer
from inkmend.restore.composite import insert_fill
from inkmend.restore.damage import read_damage
from inkmend.restore.filling import Filler
from inkmend.restore.jobs import MOST_FILLS, RestoreOptions, ScanTask, fill_role, find_restorations
from inkmend.restore.preview import Preview
from inkmend.restore.record import File, Files, RestorationRecord, RestorationSettings, read_record


def _default_method(options: RestoreOptions) -> str:
    if options.semantic:
        return "ssgr-map"
    return "ssgr" if options.sketch else "texture-transfer"


def restore(options: RestoreOptions) -> Iterator[Files | None]:
    """Yields each scan's files once they are written, or None if the method failed on that scan."""
    with offline(options.offline):
        spec = parse_spec(options.method or _default_method(options))
        if options.semantic and not options.sketch and spec.weights == find("ssgr").weights:
            note("ssgr has not learnt to paint from a semantic map alone; ssgr-map has.")
        guidance, settings = options.guidance(), RestorationSettings.of(options, spec)
        waiting = _check(options, settings, [*filter(None, (spec.file, spec.weights)), *guidance.files])
        machine = Machine(options.device)
        with open_restorer(spec, machine, guidance) as method:
            if settings.track not in method.tracks:
                raise BadInput(
                    f"{method.name} takes no maps; leave out --semantic and --sketch, "
                    f"or use {_default_method(options)}."
                    if options.guided
                    else f"{method.name} needs maps; give --semantic and --sketch (see `bench guide`)."
                )
            filler = Filler(method, options.tile, options.seed)
            for job, files in waiting.items():
                try:
                    _restore_scan(job, files, options, settings, filler, machine)
                except MethodFailed as error:
                    note(f"{job.sources.image} was not restored: {error}")
                    yield None
                else:
                    yield files


def _check(
    options: RestoreOptions, settings: RestorationSettings, method_files: list[Path]
) -> dict[ScanTask, Files]:
    """What is still to be written. All is decoded now, so that no bad file is met hours into the work."""
    jobs, waiting, faults = find_restorations(options), {}, []
    carry_on = options.image.is_dir() and not options.overwrite
    for job in jobs:
        try:
            header = read_header(job.sources.image)
            files = job.outputs(header, options.alternatives)
            require_fit(files["restored"], header)
            earlier = read_record(files["record"]) if carry_on else None
            if earlier and earlier.describes(settings, job.sources.files, files):
                note(f"{job.sources.image} is skipped: {files['restored']} was made from it in the same way.")
            else:
                read_damage(job.sources, options).announce(job.sources)
                waiting[job] = files
        except BadInput as error:
            faults.append(str(error))
    if faults:
        raise BadInput(" ".join(faults))
    inputs = [path for job in jobs for path in job.sources.files.values()]
    outputs = [path for files in waiting.values() for path in files.values()]
    require_free(outputs, [*inputs, *method_files], options.overwrite)
    return waiting


def _restore_scan(
    job: ScanTask,
    files: Files,
    options: RestoreOptions,
    settings: RestorationSettings,
    filler: Filler,
    machine: Machine,
) -> None:
    inputs = {role: File.at(path) for role, path in job.sources.files.items()}
    damage = read_damage(job.sources, options)
    scan, hole, name = damage.scan, damage.hole, job.sources.image.name
    maps = None
    if options.guided:
        from inkmend.restore.maps import completed_maps  # imports torch, which classical methods do without

        maps = completed_maps(damage, options, machine.device())
    image, earlier = scan.srgb(), read_record(files["record"])
    preview = Preview(image, hole)
    with together(list(files.values())) as hidden:
        partial = dict(zip(files, hidden, strict=True))
        for number in range(options.alternatives, 0, -1):  # the first stays in the scan
            title = f"Restoring {name}" if options.alternatives == 1 else f"Restoring {name}, fill {number}"
            filler.alternative(number - 1).fill(image, damage.unknown, hole, maps, title)
            insert_fill(scan, image, hole, damage.unknown, options.rim)
            write_layer(partial[fill_role(number)], scan, hole)
            preview.add(number, image)
        dropped, writing = write_scan(partial["restored"], scan), preview.flag_writing(image, hole)
        write_image(partial["preview"], preview.picture())
        results = [role for role in files if role not in ("preview", "record")]
        record = RestorationRecord(
            **dict(settings),
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            hole_fraction=damage.share,
            touches_writing=writing,
            lossless=not is_lossy(files["restored"]),
            inputs=inputs,
            outputs={role: File.at(partial[role], files[role].name) for role in results},
            versions=machine.versions(),
            device=machine.hardware()["device"],
        )
        partial["record"].write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
        # Again, for a file that has appeared in the meantime.
        require_free(files.values(), job.sources.files.values(), options.overwrite)
    for role, path in job.outputs(scan.header, MOST_FILLS).items():
        if role not in files and path.is_file():
            stale = File.at(path)
            if earlier and earlier.outputs.get(role) == stale and stale not in inputs.values():
                path.unlink()
            else:
                note(f"{path} is from earlier work, and is no part of this restoration.")
    if writing:
        note(
            f"The fill of {name} meets writing, seals or bold lines in {counted(len(writing), 'place')}, "
            f"framed in {files['preview'].name}; check that it invents no strokes there."
        )
    if dropped:
        note(f"{files['restored']} has no room for this metadata: {', '.join(dropped)}.")
    if not record.lossless:
        note(f"{files['restored']} is a JPEG, which alters pixels outside the mask; PNG and TIFF do not.")
