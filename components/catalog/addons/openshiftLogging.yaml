description: The logging operator and, given outputs, a forwarder for the cluster's logs.
clouds: [aro]
chart: openshift-logging
packaged: true
namespace: openshift-logging
values:
  clusterName: <<azure.clusterName>>
  channel: <<options.channel>>
  inputs: <<options.inputs>>
  outputs: <<options.outputs>>
options:
  channel:
    default: stable-6.4
    description: The operator's update channel.
  inputs:
    type: list
    choices: [application, infrastructure, audit]
    description: Which logs to collect. By default all three kinds.
  outputs:
    type: any
    description: A list of outputs, as a ClusterLogForwarder spells them.
