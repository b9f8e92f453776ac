name: ""

# From the handoff.
zoneIds: []
domains: []
region: ""
clientId: ""
azureCloud: ""

server: https://acme-v02.api.letsencrypt.org/directory
email: ""
# Answer HTTP challenges through this ingress class, for every name outside the zones.
ingressClass: ""

# The whole spec, in place of all the above: for a self-signed issuer, a CA or Vault.
spec: {}
