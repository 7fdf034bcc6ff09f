# join, upgrade or reset.
winnode_action: join

# Where you host the bundle, and the hash from its .sha256 file.
winnode_bundle_url: ""
winnode_bundle_sha256: ""

# What `kubeadm token create --print-join-command` prints. It lies beneath the sources, and only a join reads it.
winnode_join_command: ""

# SOURCEs, merged left to right. Each is a mapping, or the text of a YAML or JSON file.
winnode_sources: []

# Whether to restart Windows when winnode asks for that. Otherwise the host fails.
winnode_reboot: true

# Whether an upgrade drains the node.
winnode_drain: true

# How often to run the command, if restarts and dropped connections cut it off; and how long to wait for the host.
winnode_attempts: 5
winnode_reconnect_seconds: 900

# A directory: use the simulated Windows Server there, through the winnode that `winnode_sandbox_command` starts.
winnode_sandbox: ""
winnode_sandbox_online: false
winnode_sandbox_command: [winnode]
