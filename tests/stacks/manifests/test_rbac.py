from stacks.manifests.rbac import Access, between


def role(*rules, **labels):
    listed = [
        {"apiGroups": ["apps"], "resources": each[0].split(), "verbs": each[1].split()} for each in rules
    ]
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"labels": labels},
        "rules": listed,
    }


def test_a_role_gains_and_loses_rights_however_its_rules_are_grouped():
    before = role(("deployments daemonsets", "get"), ("statefulsets", "*"))
    after = role(("deployments", "get list watch"), ("daemonsets statefulsets", "get"))
    assert between(before, after) == Access(
        ("list, watch on deployments.apps",), ("* on statefulsets.apps",), True
    )
    assert not between(role(("deployments", "*")), role(("deployments", "get"))).widens


def test_a_role_grants_once_it_is_aggregated():
    aggregated = role(("deployments", "*"), **{"rbac.authorization.k8s.io/aggregate-to-view": "true"})
    assert not between(None, role(("deployments", "*"))).widens
    assert between(None, aggregated).widens
    assert between(role(("deployments", "*")), aggregated).widens


def test_a_binding_widens_by_a_new_subject():
    few, many = (
        {**role(), "kind": "RoleBinding", "subjects": [{"name": e} for e in names]} for names in ("a", "ab")
    )
    assert (between(few, many).widens, between(many, few).widens) == (True, False)
