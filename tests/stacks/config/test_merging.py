"""Defaults, profiles and the cluster, in that order."""


def test_maps_merge_and_lists_and_scalars_replace(loaded):
    cluster = loaded("""
        defaults: {environment: any, handoff: {list: [1, 2], map: {a: 1, b: 1}}}
        profiles:
          first: {environment: first, handoff: {map: {b: 2}}}
          second: {environment: second, handoff: {list: [3]}}
        clusters:
          dev: {extends: [first, second], handoff: {map: {c: 3}}}
    """).clusters["dev"]
    assert (cluster.environment, cluster.handoff) == (
        "second",
        {"list": [3], "map": {"a": 1, "b": 2, "c": 3}},
    )


def test_a_profile_that_is_reached_twice_does_not_undo_what_was_laid_over_it(loaded):
    cluster = loaded("""
        profiles:
          base: {environment: base}
          prod: {extends: [base], environment: prod}
          edge: {extends: [base]}
        clusters:
          dev: {extends: [prod, edge]}
    """).clusters["dev"]
    assert cluster.environment == "prod"


def test_true_and_false_keep_inherited_settings(loaded):
    clusters = loaded("""
        defaults:
          addons: {metricsServer: {enabled: false, namespace: metrics}}
          modules: {queue: {source: ./queue}}
        clusters:
          a: {addons: {metricsServer: true}}
          b: {modules: {queue: false}}
    """).clusters
    addon = clusters["a"].addons["metricsServer"]
    assert (addon.enabled, addon.namespace) == (True, "metrics")
    assert (list(clusters["a"].enabled_modules), list(clusters["b"].enabled_modules)) == (["queue"], [])


def test_choosing_an_alternative_drops_the_inherited_other(loaded):
    aws = (
        loaded("""
        defaults:
          sandbox: true
          aws: {region: us-west-2, network: {cidr: 10.0.0.0/16}, eks: {version: "1.34"}}
        clusters:
          dev: {aws: {network: {vpcId: vpc-1, privateSubnetIds: [subnet-1, subnet-2]}, eks: {existing: old}}}
    """)
        .clusters["dev"]
        .aws
    )
    assert (aws.network.cidr, aws.network.vpc_id, aws.eks.version) == (None, "vpc-1", None)


def test_null_unsets_a_key_except_in_vars_and_values(loaded):
    cluster = loaded("""
        defaults:
          environment: dev
          addons: {metricsServer: {values: {replicas: 2}}, vpa: true}
          modules: {m: {source: ./m, vars: {a: {b: 1}}}}
        clusters:
          dev:
            environment: null
            addons: {metricsServer: {values: {replicas: null}}, vpa: null}
            modules: {m: {vars: {a: {b: null}}}}
    """).clusters["dev"]
    assert (cluster.environment, list(cluster.addons)) == (None, ["metricsServer"])
    assert cluster.addons["metricsServer"].values == {"replicas": None}
    assert cluster.modules["m"].vars == {"a": {"b": None}}


def test_selection_is_in_dependency_order(loaded):
    config = loaded("""
        clusters:
          a: {labels: {tier: edge}, dependsOn: [c]}
          b: {labels: {tier: core}}
          c: {labels: {tier: edge}}
    """)
    assert [each.name for each in config.select(labels=["tier=edge"])] == ["c", "a"]
