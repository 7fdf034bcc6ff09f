def written(machine):
    """A machine's files and services, without the placeholder programs that a sandbox gives itself."""
    services = set(machine.show()["services"])
    files = machine.files().items()
    return services, {name: data for name, data in files if data is not None and b"sandbox-placeholder" not in data}
