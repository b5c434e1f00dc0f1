"""Checks measured lines and writes them as Markdown."""

import statistics
from dataclasses import dataclass

from measure import Line, check

HEADER = "| Work | cldag | Peers | Ratio | Target | | First result |\n|---|---|---|---|---|---|---|"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def check_answers(line: Line) -> None:
    if line.checked:
        return
    rivals = [peer for peer in line.peers if not peer.yardstick]
    if line.ours.answer is None:
        raise ValueError(f"{line.work}: cldag gave no answer")
    for peer in rivals:
        if peer.answer is None:
            raise ValueError(f"{line.work}: {peer.name} gave no answer")
        check(
            line.ours.answer,
            peer.answer,
            line.tolerance,
            f"{line.work}: beside {peer.name}, cldag",
            line.outliers,
        )


def ratio_of(line: Line) -> float:
    return min((peer.cost for peer in line.peers), default=0) / line.ours.cost


def line_text(line: Line) -> str:
    ratio = ratio_of(line)
    targets = {}
    if line.faster:
        targets[f"≥ {line.faster:g}×"] = ratio >= line.faster
    if line.within:
        targets[f"within {line.within:g}×"] = ratio * line.within >= 1
    if line.limit:
        targets[f"≤ {line.limit:,g} {line.unit}"] = line.ours.cost <= line.limit
    cells = [
        line.work,
        f"{figure(line.ours.cost)} {line.unit}",
        "; ".join(f"{peer.name} {figure(peer.cost)} {line.unit}" for peer in line.peers),
        f"{ratio:.2f}×" if line.peers else "",
        ", ".join(targets),
        "" if not targets else "met" if all(targets.values()) else "**missed**",
        "" if line.first_ms is None else f"{line.first_ms / 1e3:.2f} s",
    ]
    return f"| {' | '.join(cells)} |"


def failure_text(row: str) -> str:
    return f"| {row} | | | | | **failed** | |"


@dataclass
class Score:
    """What a summary needs of a line."""

    work: str
    ratio: float
    first_ms: float | None


def summary_text(group: str, scores: list[Score], failures: int) -> str:
    parts = [f"**{failures} failed**, and are left out"] if failures else []
    if scores:
        worst, mean = (
            min(scores, key=lambda score: score.ratio),
            statistics.geometric_mean(score.ratio for score in scores),
        )
        below = sum(score.ratio < 1 for score in scores)
        parts.append(
            f"geometric mean {mean:.2f}× over {len(scores)} lines, {below} below 1×; worst {worst.ratio:.2f}× ({worst.work})"
        )
    if firsts := [(score.first_ms / 1e3, score.work) for score in scores if score.first_ms]:
        median, (longest, work) = statistics.median(first for first, _ in firsts), max(firsts)
        parts.append(f"first result in {median:.2f} s at the median, and {longest:.2f} s at most ({work})")
    return f"- {group}: {'; '.join(parts) or 'no line must beat a peer'}"
