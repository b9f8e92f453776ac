"""One workload's AWS resources, as settings and as imports into the addon module."""

from collections.abc import Sequence
from typing import Any

from pydantic.alias_generators import to_snake

from components.adoption import Resource, Site, Workload, of_type, present
from components.aws.adoption.permissions import beyond_the_catalog
from components.aws.adoption.roles import Role, document, path_of
from components.catalog import builtin
from components.catalog.aws import AwsNeeds
from components.catalog.charts import values_at
from components.catalog.selection import name_in_values
from components.catalog.templates import overlay


class Importer:
    def __init__(self, site: Site, resources: Sequence[Resource], workload: Workload) -> None:
        self._site, self._resources, self._workload = site, resources, workload
        self._definition = builtin()[workload.addon] if workload.addon else workload.definition
        self._needs = (self._definition and self._definition.aws) or AwsNeeds.model_construct()
        self._imports: dict[str, str] = {}
        self._tagged: list[tuple[dict[str, Any], dict[str, str]]] = []
        """The settings of each resource that takes tags, and its tags."""
        self._named: dict[str, list[str]] = {}
        """The ARNs that the catalog's statements mean by `queue` and the like."""

    def take(self, role: Role | None) -> None:
        settings = self._workload.settings
        if role is None:
            # Or it would get a second role, beside one that these states do not hold.
            settings |= {"adopted": {}} if self._needs.model_fields_set - {"values", "needs_nodes"} else {}
            return
        self._role = role
        parts = {
            "role": self._own_role(),
            "nodeRole": self._node_role(),
            "queue": self._queue(),
            "logGroup": self._log_group(),
            "lifecycleHookName": self._lifecycle_hooks(),
        }
        common = self._share_tags()
        kept = {key: each for key, each in parts.items() if each or (each == {} and key != "role")}
        settings |= present({"tags": common, "protect": True, "adopted": {"onDelete": "forget", **kept}})
        settings["import"] = self._imports
        if self._workload.addon:
            self._workload.kept_permissions = beyond_the_catalog(
                role, self._workload, self._site, self._named
            )
            if any(each.effect == "Deny" for each in role.statements):
                self._site.notes.append(
                    f"The role {role.name} has a Deny. It stays only as long as the role's own policies do."
                )

    def _own_role(self) -> dict[str, Any]:
        role, workload = self._role, self._workload
        accounts = self._service_accounts()
        self._import(role.resource, "aws_iam_role.this[0]", role.name)
        associations = [
            each
            for each in role.associations
            if (each["cluster_name"], each["namespace"]) == (self._site.name, workload.namespace)
            and each["service_account"] in accounts
        ]
        for each in associations:
            address = f'aws_eks_pod_identity_association.this["{each["service_account"]}"]'
            self._import(each, address, f"{self._site.name},{each['association_id']}")
        own = {each["arn"]: each for each in role.policies if self._is_its_own(each)}
        attached = self._attachments(role, "aws_iam_role_policy_attachment.this", own)
        for each in role.inline_policies:
            self._import(
                each, f'aws_iam_role_policy.adopted["{each["name"]}"]', f"{role.name}:{each['name']}"
            )
        workload.settings |= {
            "identity": "podIdentity" if associations else "irsa",
            "role": present(
                {
                    "name": role.name,
                    "permissionsBoundary": role.resource["permissions_boundary"],
                    "policyArns": attached,
                }
            ),
        }
        workload.handed_over |= {"iam_role_arn": role.arn}
        return self._with_tags(
            role.resource,
            **role.details(
                with_trust=bool(associations) or not role.trusts_only(workload.namespace, accounts)
            ),
            policies={each["name"]: self._policy(each) for each in own.values()},
            inlinePolicies={each["name"]: document(each["policy"]) for each in role.inline_policies},
        )

    def _service_accounts(self) -> list[str]:
        """The names that the entry will give them."""
        workload, names = self._workload, list[str]()
        trusted = [name for namespace, name in self._role.service_accounts if namespace == workload.namespace]
        assert self._definition
        for account in self._definition.service_accounts:
            given = name_in_values(workload.values, account.path, None)
            others = [each for each in trusted if each not in names]
            name = given or (account.name if account.name in others or not others else others[0])
            is_default = name == account.name
            if not names and (given or not is_default) and workload.addon:
                workload.settings["serviceAccount"] = workload.handed_over["service_account"] = name
            if not (given or is_default) and (names or workload.release):
                workload.values = overlay(workload.values, values_at(account.path, {"name": name}))
            names.append(str(name))
        return names

    def _policy(self, policy: Resource) -> dict[str, Any]:
        self._import(policy, f'aws_iam_policy.adopted["{policy["name"]}"]', policy["arn"])
        return self._with_tags(
            policy,
            path=path_of(policy),
            description=policy["description"],
            document=document(policy["policy"]),
        )

    def _attachments(self, role: Role, block: str, own: dict[str, Resource]) -> list[str]:
        """The ARNs of the policies that are attached and not its own."""
        for each in role.attachments:
            arn = each["policy_arn"]
            ours = f'aws_iam_role_policy_attachment.adopted["{own[arn]["name"]}"]' if arn in own else None
            self._import(each, ours or f'{block}["{arn}"]', f"{role.name}/{arn}")
        return sorted({each["policy_arn"] for each in role.attachments} - own.keys())

    def _node_role(self) -> dict[str, Any] | None:
        passed = (each for each in self._nearby("aws_iam_role") if self._role.may_use(each))
        if not self._needs.node_role or (resource := next(passed, None)) is None:
            return None
        role, profile, entry = Role(resource, self._resources), None, None
        self._named["nodeRole"] = [role.arn]
        self._import(resource, "module.node_role[0].aws_iam_role.this", role.name)
        attached = self._attachments(role, "module.node_role[0].aws_iam_role_policy_attachment.extra", {})
        self._workload.settings |= present({"nodeRoleName": role.name, "nodePolicyArns": attached})
        for each in role.pointed_at_by("aws_iam_instance_profile", "role")[:1]:
            self._import(each, "aws_iam_instance_profile.nodes[0]", each["name"])
            profile = self._with_tags(each, name=each["name"], path=path_of(each))
        for each in role.pointed_at_by("aws_eks_access_entry", "principal_arn"):
            if (each["cluster_name"], each["type"]) == (self._site.name, "EC2_LINUX") and self._is_near(each):
                self._import(each, "aws_eks_access_entry.nodes[0]", f"{self._site.name}:{role.arn}")
                entry = self._with_tags(each)
        found = self._with_tags(
            resource,
            **role.details(with_trust=True),
            permissionsBoundary=resource["permissions_boundary"],
            instanceProfile=profile,
        )
        found |= {} if entry is None else {"accessEntry": entry}
        return found

    def _queue(self) -> dict[str, Any] | None:
        used = (each for each in self._nearby("aws_sqs_queue") if self._role.may_use(each))
        if not self._needs.queue or (queue := next(used, None)) is None:
            return None
        self._named["queue"] = [queue["arn"]]
        self._workload.settings["queueName"] = queue["name"]
        self._import(queue, "aws_sqs_queue.this[0]", queue["id"])
        # Our queue holds its own policy, so that comes along with it.
        policies = [
            e for e in of_type(self._resources, "aws_sqs_queue_policy") if e["queue_url"] == queue["id"]
        ]
        self._workload.resources += policies
        return self._with_tags(
            queue,
            retentionSeconds=queue["message_retention_seconds"],
            encrypted=None if queue["sqs_managed_sse_enabled"] or queue["kms_master_key_id"] else False,
            kmsKeyId=queue["kms_master_key_id"],
            policy=document((*policies, queue)[0]["policy"]),
            rules=self._rules(queue),
        )

    def _rules(self, queue: Resource) -> dict[str, Any]:
        assert self._needs.queue
        keys = {each.detail_type: key for key, each in self._needs.queue.events.items()}
        rules = {
            each["name"]: each for each in self._nearby("aws_cloudwatch_event_rule") if each["event_pattern"]
        }
        found: dict[str, Any] = {}
        for target in self._nearby("aws_cloudwatch_event_target"):
            if target["arn"] != queue["arn"] or (rule := rules.pop(target["rule"], None)) is None:
                continue
            name, pattern = rule["name"], document(rule["event_pattern"])
            key = keys.pop(str(next(iter(pattern.get("detail-type", ())), "")), name)
            self._import(rule, f'aws_cloudwatch_event_rule.this["{key}"]', name)
            self._import(
                target, f'aws_cloudwatch_event_target.this["{key}"]', f"{name}/{target['target_id']}"
            )
            found[key] = self._with_tags(
                rule,
                name=name,
                description=rule["description"],
                pattern=pattern,
                targetId=target["target_id"],
            )
        return found

    def _log_group(self) -> dict[str, Any] | None:
        if not self._needs.log_group or not (groups := self._named_after_it("aws_cloudwatch_log_group")):
            return None
        group = groups[0]
        self._named["logGroup"] = [f"{group['arn']}:*"]
        self._import(group, "aws_cloudwatch_log_group.this[0]", group["name"])
        return self._with_tags(
            group, name=group["name"], retentionDays=group["retention_in_days"], kmsKeyId=group["kms_key_id"]
        )

    def _lifecycle_hooks(self) -> str | None:
        hooks = self._named_after_it("aws_autoscaling_lifecycle_hook")
        if not (self._needs.lifecycle_hooks and hooks):
            return None
        for each in hooks:
            group = each["autoscaling_group_name"]
            self._import(each, f'aws_autoscaling_lifecycle_hook.this["{group}"]', f"{group}/{each['name']}")
            self._workload.settings.setdefault("autoScalingGroups", []).append(group)
        for each in self._named_after_it("aws_autoscaling_group_tag"):
            self._import(
                each, f'aws_autoscaling_group_tag.this["{each["autoscaling_group_name"]}"]', each["id"]
            )
        return str(hooks[0]["name"])

    def _import(self, resource: Resource, address: str, identifier: str) -> None:
        self._imports[address] = identifier
        self._workload.resources.append(resource)

    def _with_tags(self, resource: Resource, **settings: Any) -> dict[str, Any]:
        found = present(settings)
        # With the old provider's default tags, which ours lacks.
        self._tagged.append((found, resource["tags_all"] or resource["tags"] or {}))
        return found

    def _share_tags(self) -> dict[str, str]:
        """Those that all have. Each resource's settings get the rest."""
        first, *others = (tags for _, tags in self._tagged)
        common = {key: each for key, each in first.items() if all(it.get(key) == each for it in others)}
        for settings, tags in self._tagged:
            settings |= present({"tags": {key: each for key, each in tags.items() if key not in common}})
        return common

    def _is_near(self, resource: Resource) -> bool:
        """Whether the old configuration can give it up along with the role. Another module could not."""
        home = self._role.resource.module
        calls = [each for each in self._site.whole_calls if each.holds(home)]
        is_in_the_call = any(each.holds(resource.module) for each in calls)
        return is_in_the_call or resource.module == home or not resource.module.path

    def _nearby(self, kind: str) -> list[Resource]:
        return list(filter(self._is_near, of_type(self._resources, kind)))

    def _named_after_it(self, kind: str) -> list[Resource]:
        return [each for each in self._nearby(kind) if each.name == to_snake(self._workload.addon or "")]

    def _is_its_own(self, policy: Resource) -> bool:
        users = {
            each["role"]
            for each in self._resources
            if each.type.endswith("policy_attachment") and each["policy_arn"] == policy["arn"]
        }
        return users == {self._role.name} and self._is_near(policy)
