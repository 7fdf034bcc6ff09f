from winnode.engine.steps import Steps
from winnode.operations.checks import check
from winnode.operations.result import Result
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.transition import previous_spec
from winnode.spec.layer import Layer


def plan(site: Site, layers: list[Layer], *, over_stored: bool = False) -> Result:
    run = Run(site, site.discover([site.stored_layer(layers), *layers] if over_stored else layers))
    check(run, previous_spec(site, finished=False))
    engine = run.whole(lambda resource: resource.role != "condition")
    survey = engine.survey()
    steps = Steps({name: survey[name] for name in engine.graph.resources})
    count = len(steps.changes())
    summary = f"{count} change{'s' * (count > 1)} to make" if count else "nothing to change"
    return Result(run.spec, steps, steps.failure(), summary)
