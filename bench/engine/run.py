"""`bench run`: damage a data set, restore it with each method, and score the results."""

from contextlib import ExitStack
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_own_folder
from inkmend.core.system.devices import Machine, surroundings
from inkmend.core.system.global_state import generators_kept
from inkmend.engine.cluster.connection import cluster_of
from inkmend.engine.cluster.executor import DaskExecutor
from inkmend.engine.cluster.worker import WorkerSetup
from inkmend.engine.damaged import DamagedDataset
from inkmend.engine.executor import Executor, LocalExecutor
from inkmend.engine.history import History
from inkmend.engine.options import RunOptions
from inkmend.engine.pipeline import evaluate, make_scorer
from inkmend.engine.plan import RunPlan
from inkmend.engine.running import Conditions, build_methods
from inkmend.methods.specs import parse_specs
from inkmend.metrics.catalog import COUNTS, DEFAULT_METRICS
from inkmend.metrics.custom import select
from inkmend.runs.results import RECORD_FILE, Results


def run(options: RunOptions, scores_only: bool = False) -> Results:
    """With `scores_only` there is no warm-up, picture or view."""
    # In order of cost, so that a mistake is reported as early as it can be.
    with offline(options.offline):  # a pipeline may be named by its place on the hub
        specs, guidance = parse_specs(options.methods), options.guidance()
    metrics = select(options.metrics or DEFAULT_METRICS)
    untrained = [spec.name for spec in specs if spec.untrained]
    if untrained and not any(name in metrics for name in ("latency", *COUNTS)):
        raise BadInput(f"{untrained[0]} has random weights, and can only be timed; add latency to --metrics")
    if options.out:
        require_own_folder(options.out, RECORD_FILE)
    with ExitStack() as stack:
        stack.enter_context(offline(options.offline))
        stack.enter_context(generators_kept())
        cluster = stack.enter_context(cluster_of(options))
        data = DamagedDataset(options, check=False)
        stack.enter_context(data.in_processes())
        machine = Machine("cpu" if cluster else options.device)  # a client loads methods only to check them
        batch_size = min(options.batch_size, len(data.names) * len(data.cells))
        counted = tuple(name for name in COUNTS if name in metrics)
        conditions = Conditions(
            options.track, guidance, options.seed, batch_size, Path.cwd(), not scores_only, counted
        )
        methods = build_methods(specs, machine, conditions, stack)
        scorer = make_scorer(metrics, options, machine)
        local = LocalExecutor(data, methods, scorer, machine)
        executor: Executor = local
        if cluster:
            setup = WorkerSetup(
                options, data, methods, conditions, [*scorer.names, *scorer.custom], local.first
            )
            executor = stack.enter_context(DaskExecutor(cluster, setup))
        where = [options.device, options.workers, bool(options.scheduler), surroundings()]
        setting = [
            sorted(scorer.names),
            "latency" in metrics,
            batch_size,
            scores_only,
            where,
            guidance.identity(),
        ]
        plan = RunPlan(data, methods, History(options.out), setting, guidance.identity())
        return evaluate(plan, executor, metrics, scorer, options, scores_only)
