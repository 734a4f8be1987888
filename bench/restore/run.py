"""`bench restore`: check every file, then restore each scan and write what was done."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_free, together
from inkmend.core.progress import note
from inkmend.core.system.devices import Machine
from inkmend.core.tracks import Track
from inkmend.datasets.encoding import is_lossy, require_fit, write_layer, write_scan
from inkmend.datasets.images import write_image
from inkmend.datasets.scans import read_form
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE, GuidanceConfig
from inkmend.methods.restorer import Restorer, load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.methods.user.process import open_restorer
from inkmend.restore.composite import insert_fill
from inkmend.restore.damage import Damage, read_damage
from inkmend.restore.filling import Filler, Maps
from inkmend.restore.jobs import Job, fill_role, find_jobs
from inkmend.restore.options import AUTOMATIC_METHOD, DRAFT_METHOD, GUIDED_METHOD, RestoreOptions
from inkmend.restore.preview import Preview
from inkmend.restore.record import File, RestorationRecord


@dataclass(frozen=True)
class Outcome:
    written: list[dict[str, Path]] = field(default_factory=list)  # for each scan, its files by role
    failed: list[Path] = field(default_factory=list)


def restore(options: RestoreOptions) -> Outcome:
    """A scan on which the method fails is named and left out; the others are still restored."""
    with offline(options.offline):  # a pipeline may be named by its place on the hub
        spec = parse_spec(options.method or (GUIDED_METHOD if options.guided else AUTOMATIC_METHOD))
    jobs, guidance = find_jobs(options), options.guidance()
    _check(jobs, options, [*filter(None, (spec.file, spec.weights)), *guidance.files])
    outcome, machine = Outcome(), Machine(options.device)
    with offline(options.offline), open_restorer(spec, machine, guidance) as method:
        restorer = _ScanRestorer(options, method, machine, guidance)
        for job in jobs:
            try:
                outcome.written.append(restorer.restore(job))
            except MethodFailed as error:
                note(f"{job.sources.image} was not restored: {error}")
                outcome.failed.append(job.sources.image)
    return outcome


def _check(jobs: list[Job], options: RestoreOptions, method_files: list[Path]) -> None:
    """Decode everything once, so that no bad file is first met hours into the work."""
    outputs: list[Path] = []
    faults = {}
    for job in jobs:
        try:
            form = read_form(job.sources.image)
            files = job.outputs(form, options.alternatives)
            require_fit(files["restored"], form)
            outputs += files.values()
        except BadInput as error:
            faults[job] = str(error)
    inputs = [path for job in jobs for path in job.sources.files.values()]
    require_free(outputs, [*inputs, *method_files], options.overwrite)
    for job in jobs:
        try:
            if job not in faults:
                read_damage(job.sources, options).announce(job.sources)
        except BadInput as error:
            faults[job] = str(error)
    if faults:
        raise BadInput(" ".join(faults.values()))


class _ScanRestorer:
    """The loaded method, and what guides it."""

    def __init__(
        self, options: RestoreOptions, method: Restorer, machine: Machine, guidance: GuidanceConfig
    ) -> None:
        self.options, self.machine, self.guidance = options, machine, guidance
        self.track = Track.GUIDED if options.guided else Track.INPAINT
        self.filler = Filler(method, options.tile, options.seed)
        if self.track not in method.tracks:
            raise BadInput(
                f"{method.name} takes no maps; leave out --semantic and --sketch, or use {GUIDED_METHOD}."
                if options.guided
                else f"{method.name} works only from maps; give --semantic and --sketch (see `bench guide`)."
            )
        if options.guided:
            from inkmend.restore.maps import require_networks

            require_networks(self.machine.device(), guidance, semantic=options.semantic is None, style=True)
            self.extractor = (DEFAULT_GUIDANCE if options.sketch else guidance).extractor(
                self.machine.device()
            )
            self.drafter = replace(
                self.filler, restorer=load_restorer(parse_spec(DRAFT_METHOD), machine.device)
            )

    def restore(self, job: Job) -> dict[str, Path]:
        options, restorer = self.options, self.filler.restorer
        inputs = {role: File.at(path) for role, path in job.sources.files.items()}
        damage = read_damage(job.sources, options)
        scan, hole, name = damage.scan, damage.hole, job.sources.image.name
        maps = self._maps(damage, name) if options.guided else None
        image = scan.srgb()
        preview, files = Preview(image, hole), job.outputs(scan.form, options.alternatives)
        with together(list(files.values())) as hidden:
            partial = dict(zip(files, hidden, strict=True))
            for number in range(options.alternatives, 0, -1):  # the first stays in the scan
                title = f"Restoring {name}" + f", fill {number}" * (options.alternatives > 1)
                self.filler.alternative(number - 1).fill(image, damage.unknown, hole, maps, title)
                insert_fill(scan, image, hole, damage.unknown, options.rim)
                write_layer(partial[fill_role(number)], scan, hole)
                preview.add(number, image)
            dropped = write_scan(partial["restored"], scan)
            write_image(partial["preview"], preview.picture())
            record = RestorationRecord(
                date=datetime.now(UTC).isoformat(timespec="seconds"),
                method=restorer.name,
                weights_sha256=restorer.weights_sha256,
                fingerprint=sha256_of(restorer.spec.file) if restorer.spec.file else restorer.fingerprint,
                track=self.track,
                readers=self.guidance.identity(),
                seed=options.seed,
                tile=options.tile,
                hole_colour=options.hole_colour or "white",
                outlines=options.outlines,
                labels=options.labels,
                grow=options.grow,
                rim=options.rim,
                hole_fraction=damage.share,
                lossless=not is_lossy(files["restored"]),
                inputs=inputs,
                outputs={
                    role: File.at(partial[role], files[role].name)
                    for role in files
                    if role not in ("preview", "record")
                },
                versions=self.machine.versions(),
                device=self.machine.hardware()["device"],
            )
            partial["record"].write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
            # Again, for a file that has appeared in the meantime.
            require_free(files.values(), job.sources.files.values(), options.overwrite)
        if dropped:
            note(f"The format of {files['restored']} has no room for this metadata: {', '.join(dropped)}.")
        if not record.lossless:
            note(f"{files['restored']} is a JPEG, which alters pixels outside the mask; PNG and TIFF do not.")
        return files

    def _maps(self, damage: Damage, name: str) -> Maps:
        """The user's maps; one that is missing is made as `bench guide` makes it."""
        from inkmend.restore.maps import semantic_map, sketch_map, style_of

        draft, device = damage.scan.srgb(), self.machine.device()
        self.drafter.fill(draft, damage.unknown, damage.unknown, None, f"Drafting {name}")
        return Maps(
            semantic_map(draft, device, self.guidance) if damage.semantic is None else damage.semantic,
            sketch_map(draft, device, self.extractor) if damage.sketch is None else damage.sketch,
            style_of(draft, device),
            damage.unknown if damage.sketch is None else None,
        )
