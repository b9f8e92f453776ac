description: Secrets Manager and Parameter Store for that driver, which it brings if it is not enabled. It uses each pod's own role.
repo: https://aws.github.io/secrets-store-csi-driver-provider-aws
chart: secrets-store-csi-driver-provider-aws
version: 3.1.1
namespace: kube-system
clouds: [aws]
wave: -1
values:
  awsRegion: <<aws.region>>
valuesAlongside:
  secretsStoreCsiDriver:
    secrets-store-csi-driver: {install: false}
aws:
  needsNodes: true
  replacesManagedAddon: aws-secrets-store-csi-driver-provider
