"""Turn eks-blueprints-addons' HCL into clusters of stacks.yaml. Each setting is carried over or listed."""

from stacks.scaffold.blueprints.clusters import Converted, convert

__all__ = ["Converted", "convert"]
