import click

from winnode.cli.options import Sources, Target, gce_option, reboot_option, source_options, target_options, yes_option
from winnode.cli.output import Output


@click.command(short_help="Move to another Kubernetes, containerd or winnode.")
@source_options
@gce_option
@click.option("--drain/--no-drain", default=True, help="Cordon and drain first, if kubelet or the runtime restarts.")
@reboot_option
@yes_option
@target_options
@click.pass_obj
def upgrade(output: Output, sources: Sources, target: Target, gce: bool, drain: bool, reboot: bool, yes: bool) -> int:
    """Move to another version: fetch, drain, switch, check, and go back if the node is unwell.

    SOURCEs and --set are laid over the stored spec. The winnode that runs this command becomes the node's.

    \b
    Examples:
      winnode upgrade --set kubernetes.version=1.34.3
      winnode upgrade --set runtime.version=2.1.5 --yes
    """
    from winnode.cli.results import show_run
    from winnode.cli.session import session
    from winnode.discovery.gce import with_metadata
    from winnode.operations.upgrade import upgrade

    layers = sources.layers()
    with session(target, output) as here:
        if gce:
            layers = with_metadata(layers, here.site.host, here.site.progress, here.site.say)
        result = upgrade(
            here.site, layers, lambda text: output.confirm(text, yes), drain=drain, may_reboot=reboot or gce
        )
        result = here.through_reboots(result)
    return show_run(output, result)
