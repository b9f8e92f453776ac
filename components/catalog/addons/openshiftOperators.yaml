description: Operator subscriptions with their OperatorGroups, and namespaces.
clouds: [aro]
chart: openshift-operators
packaged: true
namespace: openshift-operators
wave: -4
values:
  subscriptions: <<options.subscriptions>>
  namespaces: <<options.namespaces>>
options:
  subscriptions:
    type: map
    description: "By package: `channel`, `namespace`, `allNamespaces`, `source`, `approval`, `startingCSV`."
  namespaces:
    type: map
    description: "By name: `labels` and `annotations`. None is ever deleted."
needsOneOf: [subscriptions, namespaces]
