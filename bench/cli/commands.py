"""The commands by job, each with the example that ends its help."""

import shutil
import textwrap
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Mapping
from typing import Any

COMMANDS = {
    "Compare methods": {
        "run": "bench run --methods ssgr,tcsmaf --mask-ratio 20-30",
        "export": "bench export --dataset paintings --mask-ratio 20-30 --out problems",
        "score": "bench score my-model --reference problems/reference --out runs/mine",
        "check": "bench check runs/mine --baseline baseline.toml",
    },
    "Write a paper": {
        "report": 'bench report runs/all --methods "Telea=telea,TCSMAF=tcsmaf" --layout wide --out paper',
        "figure": "bench figure runs/all --methods telea,tcsmaf --out paper/figure.pdf",
        "study": "bench study make runs/all --criteria Structure,Colour --out study",
        "reproduce": "bench reproduce tcsmaf-2 --dataset paintings --minutes 5 --estimate",
    },
    "Repair a scan": {
        "edit": "bench edit scroll.tif",
        "detect": "bench detect scroll.tif --out losses.png",
        "restore": "bench restore scroll.tif --mask losses.png --stains stains.png --out restored.tif",
        "guide": "bench guide scroll.tif --mask losses.png --out guides",
    },
    "Train and make data": {
        "train": "bench train tcsmaf --init tcsmaf --dataset paintings --minutes 30 --out tuned",
        "pairs": "bench pairs --dataset paintings --out paired",
        "masks": "bench masks --kind crack --mask-ratio 20-30 --count 10 --out my-masks",
    },
    "See what is available": {
        "list": "bench list methods",
        "weights": "bench weights fetch",
    },
}


def add_command(commands: Any, name: str, purpose: str, example: str, **more: str) -> ArgumentParser:
    """`commands` is what `add_subparsers` returned."""
    # Options left out stay out of the namespace, so that each default is stated once, in its record.
    command: ArgumentParser = commands.add_parser(
        name,
        description=_wrapped(purpose),
        epilog=f"example:\n  {example}",
        formatter_class=RawDescriptionHelpFormatter,
        argument_default=SUPPRESS,
        allow_abbrev=False,
        **more,
    )
    return command


def overview(purposes: Mapping[str, str]) -> str:
    """For `bench --help`, since argparse can list sub-commands only in one group."""
    lines, width = [], max(map(len, purposes))
    for job, names in COMMANDS.items():
        lines += [f"{job}:", *(_wrapped(purposes[name], f"  {name:<{width}}  ") for name in names), ""]
    return "\n".join([*lines, "`bench COMMAND --help` gives a command's options and an example."])


def _wrapped(text: str, label: str = "") -> str:
    width = max(shutil.get_terminal_size().columns - 2, 40)
    return textwrap.fill(text, width, initial_indent=label, subsequent_indent=" " * len(label))
