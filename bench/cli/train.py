"""Train a network, or carry on a training that was interrupted."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_changes, add_guidance, add_machine, add_seed


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "method", metavar="METHOD", help="a network of `bench list methods` or of guidance, or FILE.py:CLASS"
    )
    parser.add_argument(
        "--dataset", required=True, metavar="NAME|DIR", help="its train and val splits are used"
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="the same folder again resumes")
    parser.add_argument("--preset", metavar="NAME", help="compact (default), gpu, paper or ablation")
    parser.add_argument("--init", metavar="NAME|PATH", help="fine-tune shipped weights, or a checkpoint")
    parser.add_argument("--minutes", type=float, metavar="M", help="budget in minutes of training")
    parser.add_argument("--cpu-minutes", type=float, metavar="M", help="budget in processor time")
    parser.add_argument("--steps", type=int, metavar="N", help="budget in steps (default: the preset's)")
    parser.add_argument("--synthetic", type=int, metavar="N", help="add N built-in paintings to a folder's")
    add_changes(parser, "change a setting of the preset")
    parser.add_argument("--drawings", metavar="DIR", help="line drawings for the sketcher to imitate")
    parser.add_argument("--terms", metavar="TEXT", help="terms of use of the data, for the weights' card")
    parser.add_argument("--devices", type=int, metavar="N", help="share each batch among N GPUs or processes")
    add_guidance(parser)
    add_seed(parser)
    add_machine(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.methods.training.job import Job

    job = Job.checked(options | {"changes": dict(options.get("changes", []))})

    from inkmend.methods.training.loop import train

    print(train(job))
    return 0
