name: default

# From the handoff: the region on AWS, and the rest on Azure.
region: ""
vaultUrl: ""
environment: public
identity:
  namespace: ""
  serviceAccount: ""
  identitySecret: ""

# The namespaces that may use it. With none, all may.
namespaces: []
