description: Updates Bottlerocket nodes in place, a few at a time.
repo: https://bottlerocket-os.github.io/bottlerocket-update-operator/
chart: bottlerocket-update-operator
version: 1.4.0
namespace: brupop-bottlerocket-aws
wave: 1
requires: [certManager]
values: &values
  namespace: <<addon.namespace>>
companions:
  - {chart: bottlerocket-shadow, version: 1.0.0, values: *values}
unfitFor:
  azure: Azure has no Bottlerocket nodes.
aws:
  needsNodes: true
