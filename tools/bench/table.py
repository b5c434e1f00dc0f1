"""Checks measured lines and writes them as Markdown."""

from measure import Line, check

HEADER = "| Work | cldag | Peers | Ratio | Target | |\n|---|---|---|---|---|---|"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def check_answers(line: Line) -> None:
    for peer in line.peers:
        if peer.answer is not None and line.ours.answer is not None:
            check(line.ours.answer, peer.answer, line.tolerance, f"{line.work}: beside {peer.name}, cldag")


def line_text(line: Line) -> str:
    ratio = min((peer.cost for peer in line.peers), default=0) / line.ours.cost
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
    ]
    return f"| {' | '.join(cells)} |"


def failure_text(row: str) -> str:
    return f"| {row} | | | | | **failed** |"
