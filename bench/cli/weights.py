"""Say which pretrained networks are on this machine, or download them ahead of an offline run."""

from argparse import ArgumentParser
from typing import Any

from inkmend.core.errors import BadInput, WeightsUnavailable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "fetch"), help="default: list")


def main(options: dict[str, Any]) -> int:
    from inkmend.core.backbones import DINOV2, RESNET50, VGG16
    from inkmend.core.pretrained import fetch, offline
    from inkmend.metrics.inception import INCEPTION
    from inkmend.metrics.perceptual import ALEXNET

    uses = {
        VGG16: "lpips, lpips-hole, training",
        DINOV2: "ssgr, miou, fd-dino, kd-dino",
        RESNET50: "ssgr",
        INCEPTION: "fid, kid, is",
        ALEXNET: "lpips-alex",
    }
    fetching, status = options["action"] == "fetch", 0
    for part, use in uses.items():
        try:
            with offline(not fetching):
                print(f"ready    {use}: {fetch(part)}")
        except WeightsUnavailable as error:
            print(f"missing  {use}: {error}")
            status = BadInput.status if fetching else 0
    return status
