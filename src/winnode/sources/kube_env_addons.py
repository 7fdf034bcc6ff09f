"""The optional programs that a kube-env turns on."""

from winnode.sources.fields import Fields


def csi_proxy(env: Fields) -> None:
    env.copy("ENABLE_CSI_PROXY", "addons.csiProxy.enabled")
    if not env.is_on("ENABLE_CSI_PROXY"):
        return
    env.copy("CSI_PROXY_VERSION", "addons.csiProxy.version")
    if url := release_url(env, "CSI_PROXY", "csi-proxy.exe"):
        env.put("CSI_PROXY_STORAGE_PATH", "addons.csiProxy.download.urls", [url])
    if flags := env.arguments("CSI_PROXY_FLAGS"):
        env.put("CSI_PROXY_FLAGS", "addons.csiProxy.args", flags)


def auth_provider(env: Fields) -> None:
    if not env.is_on("ENABLE_AUTH_PROVIDER_GCP"):
        return
    provider = "kubelet.credentialProviders.auth-provider-gcp"
    images = ["container.cloud.google.com", "gcr.io", "*.gcr.io", "*.pkg.dev"]
    env.put("ENABLE_AUTH_PROVIDER_GCP", provider, {"matchImages": images, "args": ["get-credentials", "--v=3"]})
    if url := release_url(env, "AUTH_PROVIDER_GCP", "windows_amd64/auth-provider-gcp.exe"):
        env.put("AUTH_PROVIDER_GCP_STORAGE_PATH", f"{provider}.download.urls", [url])
    env.copy("AUTH_PROVIDER_GCP_HASH_WINDOWS_AMD64", f"{provider}.download.hash")
    env.copy("AUTH_PROVIDER_GCP_WINDOWS_BIN_DIR", "paths.credentialProviders")
    env.copy("AUTH_PROVIDER_GCP_WINDOWS_CONF_FILE", "paths.credentialProviderConfig")


def release_url(env: Fields, program: str, file: str) -> str | None:
    """From the program's _STORAGE_PATH and _VERSION."""
    base, version = env.text(f"{program}_STORAGE_PATH"), env.text(f"{program}_VERSION")
    if base and not version:
        env.refuse(f"{program}_VERSION", f"missing, and {program}_STORAGE_PATH needs it")
    return f"{base.rstrip('/')}/{version}/{file}" if base and version else None
