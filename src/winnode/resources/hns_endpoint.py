from typing import ClassVar

from winnode.host import errors
from winnode.model.resource import OK, Observation, absent, different
from winnode.resources import hns
from winnode.resources.address import adapter_with
from winnode.resources.base import Context, Late, NodeResource, Stage, Undo
from winnode.resources.service_control import tolerating


class HostEndpoint(NodeResource):
    """The host's own place on the pod network, which is the pods' gateway."""

    kind = "endpoint"
    timeout: ClassVar[str] = "network"
    settles: ClassVar[bool] = True

    name: str
    network: str
    address: Late[str]

    @property
    def subject(self) -> str:
        return self.name

    def observe(self, context: Context) -> Observation:
        address = context.resolve(self.address)
        found = hns.named(hns.endpoints(context.host), self.name)
        if found is None:
            return absent(address)
        if not self._fits(context, found):
            return different(f"{found.get('IPAddress')} becomes {address} on {self.network}")
        attached = any(adapter.holds(address) for adapter in context.host.net.adapters())
        return OK if attached else different("not attached to the host")

    def apply(self, context: Context, seen: Observation) -> None:
        host, address = context.host, context.resolve(self.address)
        context.claim(EndpointUndo(self.name))
        endpoint = hns.named(hns.endpoints(host), self.name)
        if endpoint and not self._fits(context, endpoint):
            hns.delete(host, "endpoints", endpoint)
            endpoint = None
        if endpoint is None:
            network = context.wait_for(
                f"the network {self.network}", lambda: hns.named(hns.networks(host), self.network)
            )
            body = {"Name": self.name, "VirtualNetwork": network["ID"], "IPAddress": address}
            endpoint = host.hns.call("POST", "/endpoints/", body | {"GatewayAddress": "0.0.0.0"})
        path = f"/endpoints/{endpoint['ID']}/attach"

        def attach() -> bool:
            # A new network can refuse this for a while.
            with tolerating(errors.HNS_ALREADY_ATTACHED):
                host.hns.call("POST", path, {"SystemType": "Host", "CompartmentId": 1})
            return True

        context.wait_for(f"{self.name} to attach", attach, share=0.5, pause=0.5)
        context.wait_for(f"{self.name}'s adapter", lambda: adapter_with(context, address), share=0.5, pause=0.02)

    def _fits(self, context: Context, endpoint: hns.Json) -> bool:
        network = hns.named(hns.networks(context.host), self.network)
        on_network = network is not None and hns.is_on(endpoint, network)
        return on_network and endpoint.get("IPAddress") == context.resolve(self.address)


class EndpointUndo(Undo, tag="endpoint"):
    name: str

    @property
    def key(self) -> str:
        return f"endpoint {self.name}"

    @property
    def stage(self) -> Stage:
        return Stage.NETWORK

    def undo(self, context: Context) -> None:
        if endpoint := hns.named(hns.endpoints(context.host), self.name):
            hns.delete(context.host, "endpoints", endpoint)
