"""`bench run`: damage a data set, restore it with each method, and score the results."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_own_folder
from inkmend.core.progress import note
from inkmend.core.system.devices import Machine
from inkmend.core.system.global_state import generators_kept
from inkmend.engine.cases import DamagedDataset, load_cases
from inkmend.engine.cluster.connection import cluster_of
from inkmend.engine.cluster.executor import DaskExecutor
from inkmend.engine.cluster.worker import worker_setup
from inkmend.engine.evaluate import evaluate, make_scorer, new_record
from inkmend.engine.executor import Executor, LocalExecutor
from inkmend.engine.leaks import Leaks
from inkmend.engine.manifest import build_manifest
from inkmend.engine.methods import MethodSettings, build_methods
from inkmend.engine.options import DataOptions, RunOptions
from inkmend.engine.real_damage import SoundPaintings, metrics_without_originals
from inkmend.engine.run_config import method_texts
from inkmend.engine.stains import remarks_on_training
from inkmend.methods.specs import parse_specs
from inkmend.metrics.catalog import COUNTS, DEFAULT_METRICS
from inkmend.metrics.custom import select
from inkmend.runs.record import Source
from inkmend.runs.results import RECORD_FILE, Results
from inkmend.suite import catalog as suites


def run(options: RunOptions, scores_only: bool = False) -> Results:
    """With `scores_only` there is no warm-up, picture or view.

    The steps are in order of cost, so that a mistake is reported as early as it can be.
    """
    with offline(options.offline), generators_kept(), ExitStack() as stack:
        specs, guidance = parse_specs(options.methods, options.stains), options.guidance()
        if options.real_damage:
            metrics = metrics_without_originals(options)
        else:
            metrics = select(options.metrics or (suites.METRICS if options.suite else DEFAULT_METRICS))
        counted = tuple(name for name in COUNTS if name in metrics)
        texts = method_texts(options.methods, specs, options.stains)
        untrained = [spec.name for spec in specs if spec.untrained]
        if untrained and not counted and "latency" not in metrics:
            raise BadInput(
                f"{untrained[0]} has random weights, and can only be timed; add latency to --metrics"
            )
        if options.out:
            require_own_folder(options.out, RECORD_FILE)

        cluster = stack.enter_context(cluster_of(options))
        data = DamagedDataset(options, check=False, stains=options.stains)
        stack.enter_context(data.in_processes())
        machine = Machine("cpu" if cluster else options.device)  # a client loads methods only to check them
        batch_size = min(options.batch_size, len(data.names) * len(data.cells))
        settings = MethodSettings(options.track, guidance, options.seed, batch_size, Path.cwd(), counted)
        methods = build_methods(specs, machine, settings, stack)
        scorer = make_scorer(metrics, options, machine)
        data.check()
        size = None if options.size == "native" else options.size
        sound = SoundPaintings(options.sound_paintings, size, scorer) if options.sound_paintings else None

        data.read_ahead()
        cards = [method.load() for method in methods]
        if not scores_only:
            note(data.describe())
        leaks, sound_leaks = Leaks(cards), Leaks(cards)
        manifest = build_manifest(
            data, lambda cases: leaks.check(cases[0].image, cases[0].painting.image), guidance.identity()
        )
        if sound:
            manifest = replace(
                manifest, protocol=manifest.protocol.changed(**sound.read(manifest, sound_leaks))
            )
        record = new_record(manifest, metrics, scorer, data.remarks(), options.suite)

        executor: Executor = LocalExecutor(data, methods, scorer, machine)
        if cluster:
            setup = worker_setup(options, data, methods, settings, [*scorer.names, *scorer.custom])
            executor = stack.enter_context(DaskExecutor(cluster, methods, setup))
        first, records = load_cases(data, data.names[0])[0], []
        for method, card in zip(methods, cards, strict=True):
            if scores_only:
                own = method.record()
            elif isinstance(executor, DaskExecutor):
                own = executor.warm_up(method)
            else:
                own = method.warm_up(first)
            seen = () if own.untrained else leaks.seen(card)
            if familiar := sound_leaks.seen(card):
                remark = (
                    f"It trained on {len(familiar):,} of the sound paintings, which flatters its distances."
                )
                own = own.changed(remarks=(*own.remarks, remark))
            own = own.changed(remarks=(*own.remarks, *remarks_on_training(card, data.sources)))
            if text := texts.get(method.named.spec.name):
                source = Source.model_construct(text=text, tracks=method.named.tracks)
                own = own.changed(source=source)
            largest_batch = min(own.batch_size or 1, manifest.largest_batch())
            records.append(own.changed(seen_in_training=seen, batch_size=largest_batch))
        record = record.changed(methods=tuple(records))
        if not options.suite and options.masks != DataOptions().masks:
            options = options.changed(masks=data.located.masks)  # as they were read: a pool, or paired
        return evaluate(manifest, record, executor, options, not scores_only, sound)
