"""The names in a KubeletConfiguration. kubelet passes over one in the wrong case, so we put the case right."""

_TOP = """
    address allowedUnsafeSysctls apiVersion authentication authorization cgroupDriver cgroupRoot cgroupsPerQOS
    clusterDNS clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxFiles containerLogMaxSize
    containerLogMaxWorkers containerLogMonitorInterval containerRuntimeEndpoint contentType cpuCFSQuota
    cpuCFSQuotaPeriod cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod crashLoopBackOff
    enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers
    enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery enforceNodeAllocatable eventBurst
    eventRecordQPS evictionHard evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod
    evictionSoft evictionSoftGracePeriod failCgroupV1 failSwapOn featureGates fileCheckFrequency hairpinMode
    healthzBindAddress healthzPort httpCheckFrequency imageGCHighThresholdPercent imageGCLowThresholdPercent
    imageMaximumGCAge imageMinimumGCAge imagePullCredentialsVerificationPolicy imageServiceEndpoint iptablesDropBit
    iptablesMasqueradeBit kernelMemcgNotification kind kubeAPIBurst kubeAPIQPS kubeReserved kubeReservedCgroup
    kubeletCgroups localStorageCapacityIsolation logging makeIPTablesUtilChains maxOpenFiles maxParallelImagePulls
    maxPods memoryManagerPolicy memorySwap memoryThrottlingFactor mergeDefaultEvictionSettings
    nodeLeaseDurationSeconds nodeStatusMaxImages nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj
    podCIDR podLogsDir podPidsLimit podsPerCore port preloadedImagesVerificationAllowlist protectKernelDefaults
    providerID qosReserved readOnlyPort registerNode registerWithTaints registryBurst registryPullQPS reservedMemory
    reservedSystemCPUs resolvConf rotateCertificates runOnce runtimeRequestTimeout seccompDefault serializeImagePulls
    serverTLSBootstrap showHiddenMetricsForVersion shutdownGracePeriod shutdownGracePeriodByPodPriority
    shutdownGracePeriodCriticalPods singleProcessOOMKill staticPodPath staticPodURL staticPodURLHeader
    streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup tlsCertFile
    tlsCipherSuites tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions
    topologyManagerScope tracing userNamespaces volumePluginDir volumeStatsAggPeriod
"""
_SIGNALS = """
    memory.available nodefs.available nodefs.inodesFree imagefs.available imagefs.inodesFree containerfs.available
    containerfs.inodesFree pid.available allocatableMemory.available
"""
_EVICTION = ("evictionHard", "evictionSoft", "evictionSoftGracePeriod", "evictionMinimumReclaim")
_RESERVED = ("kubeReserved", "systemReserved", "qosReserved")

# By the dotted path of the map that holds them.
NAMES = {
    holder: {name.lower(): name for name in names.split()}
    for holder, names in {
        "": _TOP,
        "authentication": "x509 webhook anonymous",
        "authentication.x509": "clientCAFile",
        "authentication.webhook": "enabled cacheTTL",
        "authentication.anonymous": "enabled",
        "authorization": "mode webhook",
        "authorization.webhook": "cacheAuthorizedTTL cacheUnauthorizedTTL",
        "logging": "format flushFrequency verbosity vmodule options sanitization",
        "memorySwap": "swapBehavior",
        "crashLoopBackOff": "maxContainerRestartPeriod",
        "tracing": "endpoint samplingRatePerMillion",
        **dict.fromkeys(_EVICTION, _SIGNALS),
        **dict.fromkeys(_RESERVED, "cpu memory ephemeral-storage pid"),
    }.items()
}

# Their keys may hold dots, and their values are text even where they look like numbers.
TEXT_MAPS = frozenset(
    [*_EVICTION, *_RESERVED, "cpuManagerPolicyOptions", "topologyManagerPolicyOptions", "staticPodURLHeader"]
)
