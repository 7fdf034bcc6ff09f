import click

from winnode.cli.options import Sources, Target, gce_option, source_options, target_options
from winnode.cli.output import Output


@click.command(short_help="Show what join would change, with diffs.")
@source_options
@gce_option
@click.option("--upgrade", is_flag=True, help="Lay the SOURCEs over the stored spec, as `upgrade` does.")
@target_options
@click.pass_obj
def plan(output: Output, sources: Sources, target: Target, gce: bool, upgrade: bool) -> int:
    """Show what `join` would change, with diffs and with secrets masked. Changes nothing.

    \b
    Examples:
      winnode plan node.yaml
      winnode plan --set kubelet.args.v=4
    """
    from winnode.cli.results import show_plan
    from winnode.cli.session import session
    from winnode.discovery.gce import with_metadata
    from winnode.operations.plan import plan

    layers, given = sources.layers(), (sources.are_given or gce) and not upgrade
    with session(target, output, sources_given=given) as here:
        if gce:
            layers = with_metadata(layers, here.site.host, here.site.progress, here.site.say)
        result = plan(here.site, layers, over_stored=not given)
    return show_plan(output, result)
