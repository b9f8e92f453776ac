apiVersion: v2
name: karpenter-nodes
description: An EC2NodeClass and NodePool for Karpenter, fed by the handoff.
version: 0.1.0
