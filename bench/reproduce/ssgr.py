"""SSGR's three tables."""

from inkmend.core.tracks import Track
from inkmend.reports.reproduction.claims import Claim, Experiment, Paper, Variant, beats

_PAPER = Paper(
    method="ssgr",
    track=Track.SYNTHESIS,
    data="CLP-2K, with no split, size or count given",
    masks="it mentions masks, but its captions and its PSNR point to whole-image synthesis",
    training="48 hours on an RTX 3090 at batch 8, with no repeat reported",
    scoring="it names neither the segmenter behind mIoU nor the variant of any metric",
    ablation_metrics=("is", "psnr", "miou", "kid", "kd-dino"),
)
_AGAINST_ITS_TABLE = "(the paper's prose; its own table says otherwise)"

_METHODS = ("spade", "clade", "oasis", "sdm", "ssgr")
_COMPARISON = Experiment(
    "ssgr-1",
    "SSGR against SPADE, CLADE, OASIS and SDM",
    _PAPER,
    variants=tuple(Variant(method, method.upper(), method) for method in _METHODS),
    metrics=("fid", "miou", "kid", "ssim", "psnr", "fd-dino", "kd-dino"),
    compares_methods=True,
    claims=(
        Claim("SSGR has the best mIoU", "miou", beats("ssgr", *_METHODS)),
        Claim("SSGR has the best SSIM", "ssim", beats("ssgr", *_METHODS)),
        Claim(f"SSGR has the best PSNR {_AGAINST_ITS_TABLE}", "psnr", beats("ssgr", *_METHODS)),
        Claim("SSGR has a better KID than the three GANs", "kid", beats("ssgr", "spade", "clade", "oasis")),
        Claim("SSGR has a better FID than OASIS and SDM", "fid", beats("ssgr", "oasis", "sdm")),
    ),
    remarks=("As in the paper, SSGR draws on the original's sketch and style, which the others do not use.",),
)

_NO_SKETCH, _NO_ATTRIBUTE = {"architecture.sketch": False}, {"architecture.attribute": False}
_BOTH_WIN = beats("full", "baseline", "sketch-only", "attributes-only")
_CONDITIONS = Experiment(
    "ssgr-2",
    "SSGR with and without the sketch and the attributes",
    _PAPER,
    variants=(
        Variant("baseline", "Neither", "ssgr", _NO_SKETCH | _NO_ATTRIBUTE),
        Variant("sketch-only", "Sketch only", "ssgr", _NO_ATTRIBUTE),
        Variant("attributes-only", "Attributes only", "ssgr", _NO_SKETCH),
        Variant("full", "Both", "ssgr"),
    ),
    metrics=("is", "psnr", "miou", "kid", "kd-dino"),
    claims=(
        Claim("The sketch raises PSNR", "psnr", beats("sketch-only", "baseline")),
        Claim("The sketch raises mIoU", "miou", beats("sketch-only", "baseline")),
        Claim("The attributes raise IS", "is", beats("attributes-only", "baseline")),
        Claim(
            f"The attributes improve KID {_AGAINST_ITS_TABLE}", "kid", beats("attributes-only", "baseline")
        ),
        Claim("Both together give the best IS", "is", _BOTH_WIN),
        Claim("Both together give the best PSNR", "psnr", _BOTH_WIN),
        Claim("Both together give the best mIoU", "miou", _BOTH_WIN),
        Claim("Both together give the best KID", "kid", _BOTH_WIN),
    ),
    choices=(
        "A condition that is left out is null in training and sampling, so all four variants have the same "
        "layers. The paper's row with neither repeats SDM's numbers.",
    ),
)

_RATES = tuple(
    Variant("full", "Dropout 30%", "ssgr")
    if rate == 30
    else Variant(f"dropout-{rate}", f"Dropout {rate}%", "ssgr", {"stages.dropout": rate / 100})
    for rate in (10, 20, 30, 40, 50)
)
_THIRTY_WINS = beats("full", *(variant.name for variant in _RATES))
_DROPOUT = Experiment(
    "ssgr-3",
    "SSGR's condition dropout, from 10% to 50%",
    _PAPER,
    variants=_RATES,
    metrics=("miou", "psnr", "kid", "kd-dino"),
    claims=(
        Claim("Dropout of 30% gives the best mIoU", "miou", _THIRTY_WINS),
        Claim("Dropout of 30% gives the best PSNR", "psnr", _THIRTY_WINS),
        Claim("Dropout of 30% gives the best KID", "kid", _THIRTY_WINS),
    ),
    choices=(
        "The map and the sketch are dropped independently. The length of the second stage, in which they "
        "are, and the guidance scales are our choice.",
    ),
)

EXPERIMENTS = (_COMPARISON, _CONDITIONS, _DROPOUT)
