apiVersion: v2
name: hello
description: Shows which cluster it was deployed to.
version: 1.0.0
