"""Render an app's manifests as Argo CD will, with Helm and Kustomize and no cluster, and compare two renders.

`stacks render`, the plan and `stacks check` all come through `application.Renderer`.
"""
