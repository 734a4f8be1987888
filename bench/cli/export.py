"""Write originals, damaged images and masks, for a method that runs elsewhere."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_config, add_data, add_offline


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--track", metavar="T", help="stains: the damaged images are stained, and not erased")
    parser.add_argument("--out", required=True, metavar="DIR", help="gets reference/, damaged/ and masks/")
    add_offline(parser)
    add_config(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.cli.config import with_config
    from inkmend.engine.options import ExportOptions, RunOptions

    # A run's own file serves, so that the export has the same images and masks as that run.
    options = with_config(options, RunOptions)
    checked = ExportOptions.checked(
        {key: options[key] for key in options if key in ExportOptions.model_fields}
    )

    from inkmend.engine.external.export import export

    protocol = export(checked).protocol
    print(f"{protocol.images * len(protocol.cells)} damaged images are in {checked.out / 'damaged'}.")
    against = f"with --suite {checked.suite}" if checked.suite else f"against {checked.out / 'reference'}"
    print(f"Save your results under the same names, and score them {against}.")
    return 0
