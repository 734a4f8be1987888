"""Say which pretrained networks are on this machine, or download them ahead of an offline run."""

from argparse import ArgumentParser
from typing import Any

from inkmend.core.errors import BadInput, WeightsUnavailable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "fetch"), help="default: list")
    parser.add_argument(
        "--all",
        action="store_true",
        help="also those of lama, mat, `bench edit` and `bench train sketcher` (1.4 GB more)",
    )


def main(options: dict[str, Any]) -> int:
    from inkmend.core.networks import pretrained

    uses = {
        pretrained.VGG16: "lpips, lpips-hole, dists, training",
        pretrained.DINOV2: "ssgr, miou, fd-dino, kd-dino",
        pretrained.RESNET50: "ssgr",
        pretrained.INCEPTION: "fid, kid, is",
        pretrained.INCEPTION_TV: "fid-tv, kid-tv, is-tv",
        pretrained.ALEXNET: "lpips-alex",
        pretrained.CLIP: "training the sketcher",
        pretrained.DEPTH_ANYTHING: "training the sketcher, and using it then",
        pretrained.BIG_LAMA: "lama",
        pretrained.MAT_PLACES: "mat",
        pretrained.SAM2: "selecting with a click in `bench edit`",
    }
    fetching, status = options["action"] == "fetch", 0
    for part, use in uses.items():
        if part.optional and not options.get("all"):
            continue
        try:
            with pretrained.offline(not fetching):
                print(f"ready    {use}: {pretrained.fetch(part)}")
        except WeightsUnavailable as error:
            print(f"missing  {use}: {error}")
            status = BadInput.status if fetching else 0
    return status
