"""The Kubernetes API, and what differs between Kubernetes versions."""
