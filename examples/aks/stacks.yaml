version: 1
project: aks-example

clusters:
  dev:
    sandbox: true # A stand-in for Azure, a real Kubernetes API and a real Argo CD.
    approvePlan: auto
    modules:
      aks:
        source: ./modules/aks
        vars: {name: dev, location: eastus2}
    azure:
      tenantId: 11111111-1111-4111-8111-111111111111
      subscriptionId: 22222222-2222-4222-8222-222222222222
      aks:
        existing: ${{ modules.aks.name }}
        resourceGroup: ${{ modules.aks.resource_group }}
    addons:
      externalDns: {zones: [dev.example.com]}
      certManager: {zoneIds: "${{ addons.externalDns.zoneIds }}"}
