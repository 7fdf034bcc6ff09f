"""A measure beside its target, and the table of them."""

from typing import NamedTuple


class Line(NamedTuple):
    key: str  # in the JSON line
    measure: str
    ours: str
    beside: str
    value: float
    unit: str
    limit: float
    at_least: bool = False

    @property
    def is_met(self) -> bool:
        return self.value >= self.limit if self.at_least else self.value <= self.limit


def markdown(lines: list[Line]) -> str:
    rows = [("Measure", "winnode", "Beside it", "Result", "Target", ""), *map(_cells, lines)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _cells(line: Line) -> tuple[str, ...]:
    target = f"{'at least' if line.at_least else 'at most'} {line.limit:.3g}{line.unit}"
    return (
        line.measure,
        line.ours,
        line.beside,
        f"{line.value:.2f}{line.unit}",
        target,
        "met" if line.is_met else "MISSED",
    )
