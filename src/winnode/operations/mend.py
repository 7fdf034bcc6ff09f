"""`doctor --fix`: the repairs that the service would make, at once and in spite of a pause."""

from contextlib import suppress
from dataclasses import replace

from winnode.model.resource import OK
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.transition import unfinished
from winnode.resources.health import Healthy
from winnode.resources.upkeep import Upkeep
from winnode.spec.scalars import seconds

_PATIENCE = "20s"


def mend(site: Site) -> list[str]:
    """Returns what it mended. A run that has not finished is left to `join`."""
    if (spec := site.stored_spec()) is None:
        return []
    with site.locked(seconds(spec.timeouts.lock)):
        if unfinished(site) or (spec := site.stored_spec()) is None:
            return []
        run = Run(site, spec, repairing=True)
        engine = run.watched()
        with engine.guarding():
            steps = engine.converge(repairing=True)
        mended = []
        for name, step in steps.items():
            is_duty = isinstance(step.resource, Upkeep)
            if step.error:
                site.warn(f"{name}: {step.error}")
            elif step.is_change or (is_duty and step.outcome == "applied"):
                mended.append(name)
            elif is_duty and step.succeeded:
                # Some look only when prompted.
                cleared: list[str] = []
                with suppress(OSError):
                    step.resource.apply(run.context(step.resource, replace(run.progress, report=cleared.append)), OK)
                mended += [name] if cleared else []
        run.journal.close()
        if mended and not steps.failure():
            # What has just been started needs a moment before it can be judged.
            spec.timeouts.ready = _PATIENCE
            run.engine(each for each in run.resources if isinstance(each, Healthy)).converge(repairing=True)
    return mended
