"""Check the manifests and charts that read the handoff, and follow its values into the live cluster.

Such a reader is a consumer. This package is behind `stacks check`, `status`, `values` and `up --wait`.
"""
