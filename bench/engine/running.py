"""`bench run`: damage a data set, restore it with each method, and score the results."""

from contextlib import ExitStack

from inkmend.core.files import require_own_folder
from inkmend.core.pretrained import offline
from inkmend.engine.cluster.connecting import client_machine, cluster_of
from inkmend.engine.cluster.crew import ClusterCrew
from inkmend.engine.cluster.worker import Brief
from inkmend.engine.contenders import line_up
from inkmend.engine.entry import Field
from inkmend.engine.evaluation import evaluate, make_scorer
from inkmend.engine.history import History
from inkmend.engine.machine import Machine, surroundings
from inkmend.engine.options import RunOptions
from inkmend.engine.suite import DamagedDataset
from inkmend.engine.workshop import Crew, Workshop
from inkmend.methods.guidance.readers import reading_with
from inkmend.methods.specs import parse_specs
from inkmend.metrics.catalog import DEFAULT_METRICS, resolve
from inkmend.reports.results import RECORD_FILE, Results


def run(options: RunOptions) -> Results:
    # In order of cost, so that a mistake is reported as early as it can be.
    specs, readers = parse_specs(options.methods), options.readers()
    metrics = resolve(options.metrics or DEFAULT_METRICS)
    if options.out:
        require_own_folder(options.out, RECORD_FILE)
    with ExitStack() as stack:
        stack.enter_context(offline(options.offline))
        stack.enter_context(reading_with(readers))
        cluster = stack.enter_context(cluster_of(options))
        suite = DamagedDataset(options, check=False)
        machine = client_machine(options) if cluster else Machine(options.device)
        contenders = line_up(specs, options.track, machine, options.seed, options.batch_size)
        scorer = make_scorer(metrics, options, machine)
        workshop = Workshop(suite, contenders, scorer, machine)
        crew: Crew = workshop
        if cluster:
            brief = Brief(options, suite, contenders, scorer.names, workshop.first)
            crew = stack.enter_context(ClusterCrew(cluster, brief))
        where = [options.device, options.workers, bool(options.scheduler), surroundings()]
        setting = [sorted(scorer.names), "latency" in metrics, options.batch_size, where, readers.identity()]
        field = Field(suite, contenders, workshop.first, History(options.out), setting)
        return evaluate(field, crew, metrics, scorer, options)
