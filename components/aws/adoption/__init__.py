"""Turn the AWS resources of an old Terraform state into settings and imports that change none of them."""

from components.aws.adoption import cluster, workloads


class AwsAdopter:
    site = staticmethod(cluster.site)
    equip = staticmethod(workloads.equip)
