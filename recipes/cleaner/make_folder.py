"""Make `paintings-and-murals`, on which the shipped cleaner and the detector's last stage were trained.

    python recipes/cleaner/make_folder.py DATA paintings-and-murals

DATA holds paintings/train, paintings/val, murals and stains/train. The museums' paintings, whose names begin
with met_ or harvard_, are put in four times, so that they are drawn more often. Then train in four stages:

    options="--dataset paintings-and-murals --synthetic 80 --stains DATA/stains/train --set bfloat16=true"
    bench train cleaner $options --cpu-minutes 6 --set coloured=0 --out first
    options="$options --set optimisation.fine_tuning=0.8"
    bench train cleaner $options --cpu-minutes 16 --seed 1 --init first --set coloured=0 --out second
    bench train cleaner $options --cpu-minutes 159 --seed 2 --init second --devices 2 --set crops=24 \\
        --out third
    bench train cleaner $options --cpu-minutes 145 --seed 3 --init third --devices 2 --set crops=32 \\
        --set optimisation.fine_tuning=0.55 --set optimisation.decay_from=0.1 --out fourth
"""

import argparse
import shutil
from pathlib import Path

REPEATED, COPIES = ("met_", "harvard_"), 3
MURALS = {f"muraldh_{number:04}" for number in range(20, 70)}


def make(data: Path, out: Path) -> None:
    out.mkdir(parents=True)
    for split in ("train", "val"):
        shutil.copytree(data / "paintings" / split, out / split)
    for file in (data / "paintings" / "train").iterdir():
        if file.name.startswith(REPEATED):
            for copy in range(1, COPIES + 1):
                shutil.copy(file, out / "train" / f"{file.stem}_copy{copy}{file.suffix}")
    for file in (data / "murals").iterdir():
        if file.stem in MURALS:
            shutil.copy(file, out / "train")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    make(**vars(parser.parse_args()))
