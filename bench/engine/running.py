"""`bench run`: damage a data set, restore it with each method, and score the results."""

from inkmend.core.files import require_own_folder
from inkmend.core.pretrained import offline
from inkmend.engine.contenders import line_up
from inkmend.engine.evaluation import evaluate, make_scorer
from inkmend.engine.machine import Machine
from inkmend.engine.options import RunOptions
from inkmend.engine.suite import DamagedDataset
from inkmend.engine.survey import survey
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_specs
from inkmend.metrics.catalog import DEFAULT_METRICS, resolve
from inkmend.reports.results import RECORD_FILE, Results


def run(options: RunOptions) -> Results:
    # In order of cost, so that a mistake is reported as early as it can be.
    specs = parse_specs(options.methods)
    metrics = resolve(options.metrics or DEFAULT_METRICS)
    suite = DamagedDataset(options)
    if options.out:
        require_own_folder(options.out, RECORD_FILE)
    machine = Machine(options.device)
    with offline(options.offline):
        restorers = [load_restorer(spec, machine.device) for spec in specs]
        contenders = line_up(restorers, options.track, machine, options.seed, options.batch_size)
        scorer = make_scorer(metrics, options, machine)
        return evaluate(suite, survey(suite), contenders, metrics, scorer, options, machine)
