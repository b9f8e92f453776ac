apiVersion: v2
name: cluster-issuer
description: One cert-manager ClusterIssuer, which answers DNS challenges in the addon's zones.
version: 0.1.0
