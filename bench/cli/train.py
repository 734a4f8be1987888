"""Train networks on an equal budget, or carry on trainings that were interrupted."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_changes, add_guidance, add_hole_colour, add_machine, add_seed
from inkmend.core.errors import MethodFailed
from inkmend.core.progress import note


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "method",
        metavar="METHOD[,...]",
        help="[LABEL=]NAME: a network of `bench list methods` or of guidance, or FILE.py:CLASS",
    )
    parser.add_argument(
        "--dataset", required=True, metavar="NAME|DIR", help="its train and val splits are used"
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="the same folder again resumes")
    parser.add_argument(
        "--test-share",
        type=float,
        metavar="S",
        help="of a folder without splits, kept for testing (default: 0.2)",
    )
    parser.add_argument(
        "--masks", metavar="KIND|DIR[,...]", help="kinds, folders or FILE.py:FUNCTION (default: every kind)"
    )
    parser.add_argument(
        "--mask-ratio",
        metavar="LOW-HIGH[,...]",
        help="percent that is lost (default: 10-60, or all of a folder)",
    )
    add_hole_colour(parser)
    parser.add_argument(
        "--smooth-start", action="store_true", help="start your own networks from the smooth fill, as ours do"
    )
    parser.add_argument("--preset", metavar="NAME", help="compact (default), gpu, paper or ablation")
    parser.add_argument("--init", metavar="NAME|PATH", help="fine-tune shipped weights, or a checkpoint")
    parser.add_argument("--minutes", type=float, metavar="M", help="budget in minutes of training")
    parser.add_argument("--cpu-minutes", type=float, metavar="M", help="budget in processor time")
    parser.add_argument("--steps", type=int, metavar="N", help="budget in steps (default: the preset's)")
    parser.add_argument("--synthetic", type=int, metavar="N", help="add N built-in paintings to a folder's")
    add_changes(parser, "change a setting of the preset")
    parser.add_argument("--drawings", metavar="DIR", help="line drawings for the sketcher to imitate")
    parser.add_argument("--track", metavar="T", help="stains: a network of your own learns to clean")
    parser.add_argument("--stains", metavar="DIR", help="pictures of real stains, for a network that cleans")
    parser.add_argument("--terms", metavar="TEXT", help="terms of use of the data, for the weights' card")
    parser.add_argument("--devices", type=int, metavar="N", help="share each batch among N GPUs or processes")
    add_guidance(parser)
    add_seed(parser)
    parser.add_argument("--seeds", type=int, metavar="N", help="train each with N seeds, from --seed on")
    add_machine(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.methods.training.lineup import Lineup

    lineup = Lineup(options | {"changes": dict(options.get("changes", []))})
    failures = lineup.train()
    finished = [job for job in lineup.jobs if job.out not in failures]
    for job in finished:
        print(job.weights, flush=True)
    if command := lineup.run_command(finished):
        note(f"Score the weights with:\n{command}")
    if failures:
        raise MethodFailed(" ".join(failures.values()))
    return 0
