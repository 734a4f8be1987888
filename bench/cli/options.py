"""Options that several commands share."""

from argparse import ArgumentParser


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="of everything random (default: 0)")


def add_machine(parser: ArgumentParser) -> None:
    parser.add_argument("--device", metavar="DEVICE", help="auto (default), cpu, cuda or cuda:N")
    parser.add_argument("--offline", action="store_true", help="download nothing; use cached weights only")
