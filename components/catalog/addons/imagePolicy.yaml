description: Which registries the cluster may pull from. Those that ARO itself needs stay allowed.
clouds: [aro]
chart: image-policy
packaged: true
namespace: openshift-config
values:
  location: <<azure.location>>
  registrySuffix: <<azure.registrySuffix>>
  allowed: <<options.allowed>>
  blocked: <<options.blocked>>
  exposeRegistry: <<options.exposeRegistry>>
options:
  allowed:
    type: list
    pattern: '(\*\.)?[a-z0-9.-]+(:[0-9]+)?(/[a-z0-9._/-]+)?'
    description: The only other registries to pull from, each as a host or a host and a path.
  blocked:
    type: list
    pattern: '(\*\.)?[a-z0-9.-]+(:[0-9]+)?(/[a-z0-9._/-]+)?'
    description: Registries never to pull from, each as a host or a host and a path.
  exposeRegistry:
    type: boolean
    description: Gives the internal registry a route.
needsOneOf: [allowed, blocked, exposeRegistry]
