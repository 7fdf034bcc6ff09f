"""Takes the machine from the stored spec to a new one, or back. Call it with the lock held."""

from collections.abc import Callable
from contextlib import suppress

from winnode.components.credentials import has_own_certificate
from winnode.engine.steps import Steps
from winnode.model.errors import Cancelled, RebootNeeded, WinnodeError
from winnode.operations import cordon, tidy
from winnode.operations.result import Result
from winnode.operations.retreat import is_foreign_node, retreat
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.resources.boot import BOOT_NOTE
from winnode.resources.fact import POD_CIDR
from winnode.resources.node_object import IS_READY
from winnode.spec import NodeSpec
from winnode.spec.document import from_stored
from winnode.spec.paths import CACHE
from winnode.state.record import Damaged
from winnode.state.store import LastRun, Pending, Timing, stored_form
from winnode.state.trust import make_private_directory


def previous_spec(site: Site, *, finished: bool = True) -> NodeSpec | None:
    with suppress(Damaged):
        return site.stored_spec(finished=finished)
    return None


def unfinished(site: Site) -> Pending | None:
    with suppress(Damaged):
        return site.store.pending.load()
    return None


class Transition:
    def __init__(self, run: Run, pending: Pending) -> None:
        self._run, self._site, self._pending = run, run.site, pending
        self._previous = previous_spec(run.site)
        self._began = run.site.host.clock.monotonic()
        left_open = [POD_CIDR.name, *(artifact.id for artifact in run.artifacts)]
        pending.notes_before = {key: note for key in left_open if (note := run.journal.note(key, object))}
        if earlier := unfinished(run.site):
            pending.cordoned |= earlier.cordoned
            pending.notes_before |= earlier.notes_before

    def go(self, before_changes: Callable[[], None] | None = None) -> Result:
        run, site = self._run, self._site
        make_private_directory(site.host.files, CACHE)
        survey = None
        if self._previous or is_foreign_node(run):
            survey = run.whole().survey()
            if all(step.outcome == "ok" for step in survey.values()):
                return self._commit(survey)
            run.forget_survey()
        engine = run.whole()
        with engine.guarding():
            if survey and (prepared := engine.prepare(survey)).failure():
                return Result(run.spec, prepared, prepared.failure(), "nothing was changed")
            steps = Steps()
            try:
                if before_changes:
                    before_changes()
                site.store.pending.save(self._pending)
                site.log.write(
                    f"{self._pending.verb} of {run.spec.node_name}, Kubernetes {run.spec.kubernetes.version}"
                )
                steps = engine.converge()
                if error := steps.failure():
                    raise error
                return self._commit(steps)
            except RebootNeeded as reboot:
                return self._await_reboot(steps, reboot)
            except (WinnodeError, OSError) as error:
                return self._fail(steps, error)

    def _commit(self, steps: Steps) -> Result:
        run, store = self._run, self._site.store
        spec = _without_spent_tokens(run)
        # The journal first: a stored spec promises that all it needs at boot is known.
        run.journal.set_note(BOOT_NOTE, self._site.host.system.boot_id())
        run.journal.close()
        if spec != self._previous or store.committed.needs_mending:
            store.committed.save(stored_form(spec))
        if steps.changes():
            self._record(steps, None)
        tidy.delete_replaced_programs(run)
        if steps.changes() or unfinished(self._site):
            tidy.prune_cache(run)
        result = Result(spec, steps, cordon.finish(run, self._pending))
        is_ready = run.journal.note(IS_READY, bool)
        result.summary = f"{spec.node_name} is {'Ready' if is_ready else 'registered'}"
        if not is_ready:
            result.awaited.append(
                "the Node turns Ready once a CNI runs on it: "
                "deploy Calico or flannel, and kube-proxy, as HostProcess DaemonSets"
            )
        if spec.network.plugin == "azure":
            result.awaited.append(
                "Azure CNI makes its network, and kube-proxy turns healthy, when the first pod starts"
            )
        return result

    def _await_reboot(self, steps: Steps, reboot: RebootNeeded) -> Result:
        self._pending.phase = "awaiting-reboot"
        self._run.journal.close()
        self._site.store.pending.save(self._pending)
        if self._pending.may_reboot:
            self._site.say(f"restarting Windows: {reboot.cause}")
            reboot.fix = "none: Windows is restarting, and the join continues by itself"
            self._site.host.system.reboot()
        return Result(self._run.spec, steps, reboot)

    def _fail(self, steps: Steps, error: Exception) -> Result:
        if isinstance(error, Cancelled) and self._site.in_service:
            return Result(self._run.spec, steps, error, "it goes on when the service next starts")
        if not isinstance(error, WinnodeError):
            error = WinnodeError("host-error", "winnode could not keep its state", cause=str(error), fix="run it again")
        with suppress(OSError):
            self._pending.spec = stored_form(_without_spent_tokens(self._run))
            self._record(steps, error)
        self._site.log.write(f"{self._pending.verb} failed: {error}", "error")
        return Result(self._run.spec, steps, error, retreat(self._run, previous_spec(self._site), self._pending))

    def _record(self, steps: Steps, error: WinnodeError | None) -> None:
        clock, critical = self._site.host.clock, set(steps.critical_path())
        timings = [
            Timing(name, step.outcome, step.start - self._began, step.end - self._began, name in critical)
            for name, step in steps.items()
            if step.outcome in ("applied", "failed")
        ]
        message = self._site.redact(str(error)) if error else None
        last = LastRun(self._pending.verb, clock.now(), clock.monotonic() - self._began, message, timings)
        self._site.store.last_run.save(last, spare=False)


def resume(site: Site) -> Result | None:
    """Ends a run that a reboot or a kill has cut off. An upgrade goes back if the power failed under it."""
    pending, previous = unfinished(site), previous_spec(site)
    if pending is None or pending.spec is None or pending.phase == "failed":
        return None
    spec, boot_id = from_stored(pending.spec), site.host.system.boot_id()
    if pending.phase == "awaiting-reboot" and pending.boot_id == boot_id:
        return None
    site.learn_secrets(spec)
    run = Run(site, spec)
    lost_power = pending.verb == "upgrade" and pending.phase == "running" and pending.boot_id != boot_id
    committed = previous == _without_spent_tokens(run)
    if pending.phase in ("rolling-back", "draining") or (lost_power and not committed):
        error = WinnodeError("interrupted", f"the {pending.verb} was cut off", fix="run it again")
        return Result(spec, error=error, summary=retreat(run, previous, pending))
    site.say(f"going on with the {pending.verb}")
    pending.phase, pending.boot_id = "running", boot_id
    return Transition(run, pending).go()


def _without_spent_tokens(run: Run) -> NodeSpec:
    spec = from_stored(stored_form(run.spec))
    if has_own_certificate(spec, run.site.host):
        spec.kubelet.token = spec.cluster.discovery.token = None
    return spec
