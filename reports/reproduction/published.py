"""The numbers of both papers, as printed, and the sizes of effect that carry over to other data.

SSGR: Electronics 14(21), 4187, 2025, Tables 1-3. Of TCSMAF's numbers only those in its prose are at hand.
"""

from dataclasses import dataclass
from decimal import Decimal

from inkmend.metrics.catalog import METRICS
from inkmend.reports.reproduction.spread import Effect

# Both our figures and the published ones are shown in these units.
UNITS = {"miou": (100, "(%)"), "kid": (1000, "×1000"), "kid-tv": (1000, "×1000")}


@dataclass(frozen=True)
class PrintedValue:
    text: str
    doubt: str = ""  # why the paper's other numbers rule it out


_METRICS_AND_ROWS = {
    "ssgr-1": (
        "fid miou kid ssim psnr",
        {
            "spade": "101.01 43.25 46.19 0.34 14.89",
            "clade": "97.32 48.40 21.89 0.38 16.17",
            "oasis": "120.39 49.56 14.37 0.38 14.38",
            "sdm": "150.57 52.67 3.09 0.37 11.70",
            "ssgr": "108.93 53.30 3.24 0.42 13.11",
        },
    ),
    "ssgr-2": (
        "is psnr miou kid",
        {
            "baseline": "3.09 11.70 52.67 31.98",
            "sketch-only": "2.55 12.62 52.97 47.54",
            "attributes-only": "3.17 12.04 52.42 33.45",
            "full": "3.24 13.11 53.30 13.27",
        },
    ),
    "ssgr-3": (
        "miou psnr kid",
        {
            "dropout-10": "52.1 12.5 15.6",
            "dropout-20": "52.8 12.9 8.4",
            "full": "53.3 13.1 3.2",
            "dropout-40": "52.5 12.7 7.9",
            "dropout-50": "51.9 12.3 16.2",
        },
    ),
    "tcsmaf-2": ("edge-ssim", {"full": "0.877", "no-skm": "0.742"}),
}

_IS_FOR_KID = (
    "The KID of SDM and of SSGR are the numbers that the paper's Table 2 gives as their IS; "
    "there, their KID is 31.98 and 13.27."
)
_UNUSABLE_COLUMN = (
    "The KID at 30% matches the same model's IS in the paper's Table 2, where its KID is 13.27. "
    "With that, 20% and 40% would be better, so none of the column can be relied on."
)
_DOUBTS = {
    ("ssgr-1", "sdm", "kid"): _IS_FOR_KID,
    ("ssgr-1", "ssgr", "kid"): _IS_FOR_KID,
    **{("ssgr-3", variant, "kid"): _UNUSABLE_COLUMN for variant in _METRICS_AND_ROWS["ssgr-3"][1]},
}
# Decibels, by table, metric and pair, where the prose gives a difference and neither value.
_STATED = {("tcsmaf-2", "psnr", ("full", "no-msca")): "1.3"}


def published(table: str) -> dict[tuple[str, str], PrintedValue]:
    """By variant and metric. A cell that is not known is absent."""
    metrics, rows = _METRICS_AND_ROWS.get(table, ("", {}))
    return {
        (variant, metric): PrintedValue(text, _DOUBTS.get((table, variant, metric), ""))
        for variant, row in rows.items()
        for metric, text in zip(metrics.split(), row.split(), strict=True)
    }


def _range(text: str, metric: str) -> tuple[float, float]:
    """The least and the most that would be printed as `text`, in the metric's own unit."""
    number, scale = Decimal(text), UNITS.get(metric, (1,))[0]
    rounding = 10.0 ** int(number.as_tuple().exponent) / 2
    return (float(number) - rounding) / scale, (float(number) + rounding) / scale


def paper_effects(table: str, metric: str, pair: tuple[str, str]) -> tuple[Effect, ...]:
    """Each way of reading the first variant's lead over the second, as small as rounding allows it to be.

    None where the paper gives no number, or one that is ruled out, or one that shows no lead.
    """
    if stated := _STATED.get((table, metric, pair)):
        return (Effect(offset=_range(stated, metric)[0]),)
    cells = [published(table).get((variant, metric)) for variant in pair]
    ranges = [_range(cell.text, metric) for cell in cells if cell and not cell.doubt]
    info = METRICS[metric]
    if len(ranges) < 2 or info.needs_equal_n:  # the papers do not say on how many images it was computed
        return ()
    winner, loser = (ranges[0][0], ranges[1][1]) if info.higher_is_better else (ranges[0][1], ranges[1][0])
    if winner == loser or (winner > loser) != info.higher_is_better:
        return ()
    if info.unit == "dB":
        return (Effect(offset=winner - loser),)
    if info.higher_is_better and info.bounds[1] == 1:
        remaining = (1 - winner) / (1 - loser)
        return Effect(winner / loser), Effect(remaining, 1 - remaining)
    return (Effect(winner / loser),)
