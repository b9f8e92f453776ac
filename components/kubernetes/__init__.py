"""Any Kubernetes cluster that no cloud component of ours makes."""
