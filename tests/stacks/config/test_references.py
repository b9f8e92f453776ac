"""`${{ path }}`."""

import pytest

from stacks.config.references import Reference, Template


def test_what_the_file_knows_is_answered_at_once(loaded):
    cluster = loaded(
        """
        clusters:
          dev:
            id: first
            environment: ${{ env.STAGE }}
            labels: {tier: edge}
            aws: {region: eu-west-1, profile: "${{ cluster.environment }}-admin"}
            handoff:
              text: ${{ cluster.name }}/${{cluster.id}}/${{ cluster.labels.tier }}/${{ aws.region }}
              escaped: $${{ cluster.name }} ${x} %{y} $$z
              pasted: ${{ env.TRICK }}
        """,
        environ={"STAGE": "test", "TRICK": "${{ secretEnv.KEY }}"},
    ).clusters["dev"]
    assert cluster.aws.profile == "test-admin"
    assert cluster.handoff == {
        "text": "dev/first/edge/eu-west-1",
        "escaped": "${{ cluster.name }} ${x} %{y} $$z",
        "pasted": "${{ secretEnv.KEY }}",
    }


def test_other_references_wait_for_the_program(loaded):
    handoff = (
        loaded("""
        clusters:
          dev:
            modules: {m: {source: ./m}}
            handoff: {a: 'x-${{ modules.m.tags["kubernetes.io/role"][0] }}'}
    """)
        .clusters["dev"]
        .handoff
    )
    assert handoff["a"] == Template(("x-", Reference(("modules", "m", "tags", "kubernetes.io/role", 0))))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('handoff: {a: "${{ module.m.x }}"}', 'Did you mean "modules"?'),
        ('handoff: {a: "${{ modules.queeu.x }}"}', 'no enabled module named "queeu". Did you mean "queue"?'),
        ('handoff: {a: "${{ aws.vpcId }}"}', "the cluster dev has no aws section"),
        ('handoff: {a: "${{ clusters.hub.custom.zone }}"}', 'Did you mean "zoneId"?'),
        ('handoff: {a: "${{ env.UNSET }}"}', "that environment variable is not set"),
        ('handoff: {a: "${{ secretEnv.KEY }}"}', "the handoff holds no secrets"),
        ('handoff: {a: "${{ cluster.name"}', "is never closed"),
        ('handoff: {a: "${{ 1 + 1 }}"}', "is not a path"),
        ('environment: "${{ modules.queue.x }}"', "is not known early enough"),
        ('modules: {queue: {hooks: {postApply: "echo ${{ cluster.name }}"}}}', "never pasted into a command"),
        ("dependsOn: [hbu]", 'Did you mean "hub"?'),
        ("id: hub", 'has the id "hub" too'),
        (
            'modules: {queue: {dependsOn: [b]}, b: {source: ./b, vars: {x: "${{ modules.queue.x }}"}}}',
            "these need each other: modules.queue -> modules.b -> modules.queue",
        ),
        ('handoff: {a: "${{ custom.a }}"}', "these need each other: custom.a -> custom.a"),
    ],
)
def test_a_reference_that_cannot_work_is_named(mistakes, settings, message):
    (line,) = mistakes(f"""
        defaults: {{modules: {{queue: {{source: ./queue}}}}}}
        clusters:
          hub: {{handoff: {{zoneId: Z1}}}}
          dev: {{{settings}}}
    """)
    assert line.startswith("stacks.yaml:5: clusters.dev")
    assert message in line


def test_a_cycle_of_clusters_is_named(mistakes):
    (line,) = mistakes("""
        clusters:
          a: {dependsOn: [b]}
          b: {handoff: {x: "${{ clusters.a.cluster.endpoint }}"}}
    """)
    assert line.endswith("these clusters need each other: a -> b -> a.")
