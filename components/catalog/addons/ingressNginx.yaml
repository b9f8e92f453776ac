description: An NGINX ingress controller.
repo: https://kubernetes.github.io/ingress-nginx
chart: ingress-nginx
version: 4.15.1
namespace: ingress-nginx
wave: 1
options:
  scheme:
    clouds: [aws]
    choices: [internal, internet-facing]
    requires: awsLoadBalancerController
    description: Who may reach its load balancer. A new one is internal without this. Changing it replaces the balancer.
unfitFor:
  aro: its image must run as user 101, which OpenShift refuses. OpenShift's router serves Ingresses.
cases:
  # Without a class, a Service that is made before the controller's webhook gets a public Classic balancer.
  - when: [awsLoadBalancerController]
    assumes: &a-balancer {controller.service.type: LoadBalancer}
    values:
      controller:
        service:
          loadBalancerClass: service.k8s.aws/nlb
          annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: <<options.scheme>>}
    # A Service that runs keeps its balancer. Under `scheme`, one that has a Classic balancer fails to sync instead.
    ignoreDifferences:
      - kind: Service
        jsonPointers: [/spec/loadBalancerClass]
        unless: [scheme, controller.service.loadBalancerClass]
  - when: [awsLoadBalancerController, fargate]
    assumes: *a-balancer
    values:
      controller:
        service:
          annotations: {service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}
    ignoreDifferences:
      - kind: Service
        jsonPointers: [/metadata/annotations/service.beta.kubernetes.io~1aws-load-balancer-nlb-target-type]
        unless: controller.service.annotations.service.beta.kubernetes.io/aws-load-balancer-nlb-target-type
