"""A run's JSON as a Markdown table."""

from __future__ import annotations

from .results import ROWBIN, Figure, Row, Target

HEADER = "| Work | rowbin | Beside it | Target | Reached |\n|---|---|---|---|---|"


def amount(value: float, unit: str) -> str:
    if unit == "B":
        return f"{value / 2**20:,.0f} MiB"
    scale, name = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-4 else (1e6, "µs")
    return f"{value * scale:#.3g}".rstrip(".") + f" {name}"


def with_spread(figure: Figure, unit: str) -> str:
    spread = (figure.high - figure.low) / 2 / figure.median if figure.samples > 1 else None
    return amount(figure.median, unit) + ("" if spread is None else f" ±{spread:.0%}")


def measured(row: Row, name: str) -> str:
    loss = f" (loss {row.losses[name]:.4f})" if name in row.losses else ""
    return with_spread(row.figures[name], row.unit) + loss


def judged(row: Row, target: Target) -> tuple[str, str]:
    """The target in words, and what was reached."""
    best = row.best_of(target.against)
    name = best or ", ".join(target.against)
    is_speedup = target.factor < 1
    wanted = (
        f"{1 / target.factor:g}x faster than {name}"
        if is_speedup
        else f"≤ {target.factor:g}x {name}"
    )
    if best is None:
        return wanted, "not measured"
    ratio = row.ratio_to(best)
    reached = f"{1 / ratio if is_speedup else ratio:.2f}x"
    return wanted, reached if ratio <= target.factor else f"**{reached}, missed**"


def line(row: Row) -> str:
    others = [f"{name} {measured(row, name)}" for name in row.figures if name != ROWBIN]
    others += [f"{name} did not run" for name in row.notes if name not in row.figures]
    verdicts = [judged(row, target) for target in row.targets]
    reached = [verdict for _, verdict in verdicts]
    peer = row.best_peer()
    if peer and row.ratio_to(peer) > 1:
        reached.append(f"{peer} wins")
    cells = (
        row.work,
        measured(row, ROWBIN),
        ", ".join(others),
        "; ".join(wanted for wanted, _ in verdicts),
        "; ".join(reached),
    )
    return "| " + " | ".join(cells) + " |"
