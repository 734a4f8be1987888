"""Print the leaderboard of docs/results/leaderboard.md from the rows that come with the suite."""

from inkmend.runs.results import Results
from inkmend.suite.catalog import SUITES

TABLES = (
    ("psnr", "ssim", "l1", "lpips", "edge-ssim", "hfen"),
    ("miou", "fid-tv", "kid-tv", "fd-dino", "kd-dino"),
)


def tables() -> str:
    """NVIDIA's masks at 20-30%, with the longer side of each interval."""
    folder = SUITES["paintings-200"].rows
    assert folder
    results = Results.read(folder)
    summary = results.summary.query("mask_kind == 'nvidia' and mask_ratio == '20-30' and track == 'inpaint'")
    lines = []
    for metrics in TABLES:
        infos = {name: results.record.metrics[name] for name in metrics}
        heads = [f"{info.label} {'↑' if info.higher_is_better else '↓'}" for info in infos.values()]
        lines += [f"| Method | {' | '.join(heads)} |", "| --- " * (len(heads) + 1) + "|"]
        for method, own in summary.groupby("method", sort=False):
            cells = []
            for name, info in infos.items():
                row = own[own["metric"] == name].iloc[0]
                error = max(row["value"] - row["ci_low"], row["ci_high"] - row["value"])
                cells.append(f"{row['value']:.{info.digits}f} ±{error:.{info.digits}f}")
            lines.append(f"| `{method}` | {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(tables())
