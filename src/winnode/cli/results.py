"""Shows what a verb did, or would do."""

from typing import Any

from winnode.cli.output import Output
from winnode.engine.steps import Step, Steps
from winnode.operations.result import Result

_SLOWEST_SHOWN = 10
_SIGNS = {"create": "+", "update": "~", "later": "?"}


def show_plan(output: Output, result: Result) -> int:
    for step in result.steps.values():
        if step.is_change or step.outcome == "unknown":
            detail = f": {step.seen.detail}" if step.seen.detail else ""
            output.line(f"{_SIGNS[_action(step)]} {step.resource.id}{detail}")
            for line in step.seen.diff.splitlines():
                output.line(f"      {line}")
    return _conclude(output, result, {})


def show_run(output: Output, result: Result, *, all_timings: bool = False) -> int:
    timed = _timed(result.steps)
    shown = timed if all_timings else sorted(timed, key=lambda each: -each["seconds"])[:_SLOWEST_SHOWN]
    if result.steps.changes() and not result.error:
        output.line(f"\n{'start':>7} {'took':>7}  step (* is on the critical path)")
        for each in sorted(shown, key=lambda each: each["start"]):
            output.line(f"{each['start']:6.2f}s {each['seconds']:6.2f}s {'*' if each['critical'] else ' '}{each['id']}")
        output.line()
    if not result.error:
        count = len(result.steps.changes())
        took = max((each["start"] + each["seconds"] for each in timed), default=0)
        result.summary += f" ({count} change{'s' * (count > 1)} in {took:.1f}s)" if count else " (no change)"
    return _conclude(output, result, {"timings": timed})


def _conclude(output: Output, result: Result, more: dict[str, Any]) -> int:
    steps, spec = result.steps, result.spec
    degraded = [{"id": step.resource.id, "error": str(step.error)} for step in steps.degraded()]
    unknown = [{"id": name, "detail": step.seen.detail} for name, step in steps.items() if step.outcome == "unknown"]
    for note in steps.notes():
        output.line(f"note: {note}")
    for each in degraded:
        output.line(f"degraded: {each['id']}: {each['error']}")
    if result.summary:
        output.line(("simulated: " if output.simulated else "") + result.summary)
    for text in result.awaited:
        output.line(f"next: {text}")
    document = {
        "summary": result.summary,
        "node": spec and spec.node.name,
        "kubernetes": spec and spec.kubernetes.version,
        "changes": [_change(step) for step in steps.changes()],
        "notes": steps.notes(),
        "degraded": degraded,
        "unknown": unknown,
        "awaited": result.awaited,
    }
    return output.finish(document | more, result.error)


def _action(step: Step) -> str:
    return {"absent": "create", "different": "update"}.get(step.seen.state, "later")


def _change(step: Step) -> dict[str, str]:
    resource, seen = step.resource, step.seen
    return {"id": resource.id, "kind": resource.kind, "action": _action(step), "detail": seen.detail, "diff": seen.diff}


def _timed(steps: Steps) -> list[dict[str, Any]]:
    began, critical = min((step.start for step in steps.values()), default=0), set(steps.critical_path())
    return [
        {
            "id": name,
            "start": round(step.start - began, 3),
            "seconds": round(step.end - step.start, 3),
            "critical": name in critical,
        }
        for name, step in steps.items()
        if step.outcome in ("applied", "failed")
    ]
