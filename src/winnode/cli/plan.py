import click

from winnode.cli.options import Sources, Target, source_options, target_options
from winnode.cli.output import Output


@click.command(short_help="Show what join would change, with diffs.")
@source_options
@target_options
@click.pass_obj
def plan(output: Output, sources: Sources, target: Target) -> int:
    """Show what `join` would change, with diffs and with secrets masked. Changes nothing.

    \b
    Examples:
      winnode plan node.yaml
      winnode plan --set kubelet.args.v=4
    """
    from winnode.cli.results import show_plan
    from winnode.cli.session import session
    from winnode.operations.plan import plan

    layers = sources.layers()
    with session(target, output, sources_given=sources.are_given) as here:
        result = plan(here.site, layers, over_stored=not sources.are_given)
    return show_plan(output, result)
