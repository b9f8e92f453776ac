"""stacks.yaml is read as it was typed and saved."""

import pytest

from stacks.config import ConfigError, document, load

CLEAN = """project: test
clusters:
  dev:
    handoff:
      town: Besançon
      note: |
        two
        lines
"""


def test_unquoted_text_that_looks_like_a_number_stays_as_typed(loaded):
    cluster = loaded("""
        clusters:
          dev:
            sandbox: true
            labels: {canary: true, size: 3}
            aws:
              accountId: 012345678901
              region: us-west-2
              network: {cidr: 10.0.0.0/16}
              eks: {version: 1.30}
            handoff: {all: [443, 1.5, 9007199254740993, 374e949253, no, 2024-01-01, 1_000, True]}
    """).clusters["dev"]
    assert (cluster.aws.account_id, cluster.aws.eks.version) == ("012345678901", "1.30")
    assert cluster.labels == {"canary": "true", "size": "3"}
    assert cluster.handoff["all"] == [
        443,
        1.5,
        9007199254740993,
        "374e949253",
        "no",
        "2024-01-01",
        "1_000",
        True,
    ]


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        f"---\n{CLEAN}...\n".encode(),
        f"{CLEAN}---\n".encode(),
        CLEAN.replace("dev:", "dev:   ").encode(),
    ],
    ids=["byte-order mark", "CRLF", "CR", "markers", "empty second document", "trailing spaces"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    file = tmp_path / "my földer" / "stacks.yaml"
    file.parent.mkdir()
    file.write_bytes(saved)
    assert load(file).clusters["dev"].handoff == {"town": "Besançon", "note": "two\nlines\n"}


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.encode("cp1252"), "stacks.yaml:5: is not UTF-8"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        (CLEAN.replace("  dev", "\tdev").encode(), "stacks.yaml:3: .* spaces, not tabs"),
        (CLEAN.replace("  dev", "\u00a0\u00a0dev").encode(), "no-break space"),
        (b"project: a\nclusters: {dev: {handoff: {a: ${{ env.A }}}}}", "put a reference in quotes"),
        (b"project: a\n---\nproject: b", "stacks.yaml:3: a second YAML document"),
        (b"project: !!python/object/apply:os.getcwd []", "tags such as"),
        (CLEAN.replace("project: ", "project:\u00a0").encode(), "no-break space"),
        (f"```yaml\n{CLEAN}```".encode(), "Markdown fence"),
        (f"version: 2\n{CLEAN}".encode(), "upgrade pulumi-gitops-bridge"),
        (b"", "project is required"),
        (b"- a", "expected a map"),
        (b"#" * (document.MAX_BYTES + 1), "larger than the limit of 5 MiB"),
        (b"a: " + b"[" * 65 + b"]" * 65, "nested deeper than the limit of 64"),
        (b"a: " + b"[" * 100_000, "nest"),
        (b"a: &a [*a]", "no anchor &a is complete"),
        (
            b"a0: &a0 [x, x]\n"
            + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50)).encode(),
            "limit of 500,000 values",
        ),
        (
            b"a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 500)).encode(),
            "nested deeper than the limit",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, saved, cause):
    (tmp_path / "stacks.yaml").write_bytes(saved)
    with pytest.raises(ConfigError, match=cause):
        load(tmp_path)


def test_anchors_and_merge_keys(loaded):
    clusters = loaded("""
        clusters:
          a:
            handoff: &first {x: 1, y: 1}
            labels: &second {y: "2", z: "2"}
          b:
            handoff: {x: own, <<: [*first, *second]}
    """).clusters
    assert clusters["b"].handoff == {"x": "own", "y": 1, "z": "2"}


def test_every_mistake_is_reported_in_one_run_with_its_place(mistakes):
    assert mistakes(
        """
        include: [clusters/*.yaml]
        toolchain: {executor: terrafrom}
        profiles:
          base: {enviroment: dev}
        clusters:
          a: {extends: [base]}
          b: {extends: [base, bsae]}
          c:
            addons:
              karpentr: true
            handoff: {x: 1, x: 2}
        """,
        **{"clusters/more.yaml": "clusters:\n  c: {}\n  d: {modules: {m: {version: '1'}}}"},
    ) == [
        'clusters/more.yaml:2: clusters: "c" is given twice; also at stacks.yaml:9.',
        "clusters/more.yaml:3: clusters.d.modules.m: source is required.",
        'stacks.yaml:3: toolchain.executor: expected opentofu or terraform. Did you mean "terraform"?',
        'stacks.yaml:5: clusters.a: unknown key "enviroment". Did you mean "environment"?',
        'stacks.yaml:8: clusters.b.extends: no profile named "bsae". Did you mean "base"?',
        'stacks.yaml:11: clusters.c.addons: no addon named "karpentr". Did you mean "karpenter"?',
        'stacks.yaml:12: clusters.c.handoff: "x" is given twice; the first is on line 12.',
    ]


def test_a_faulty_key_hides_no_other_mistake_of_its_cluster_and_has_no_echo(mistakes):
    assert mistakes("""
        clusters:
          dev:
            sandbox: true
            enviroment: dev
            aws: {regoin: us-west-2, network: {cidr: 10.0.0.0/16}, eks: {}}
            addons: {karpentr: true, karpenter: {wave: early}}
            modules: {queue: {sorce: ./queue}}
            handoff: {a: "${{ modules.queue.url }}", b: "${{ modules.nothing.url }}"}
          other:
            parallel: 3
            modules: {a: {source: ./a, dependsOn: [a]}}
    """) == [
        'stacks.yaml:5: clusters.dev: unknown key "enviroment". Did you mean "environment"?',
        'stacks.yaml:6: clusters.dev.aws: unknown key "regoin". Did you mean "region"?',
        "stacks.yaml:7: clusters.dev.addons.karpenter.wave: expected a whole number.",
        'stacks.yaml:7: clusters.dev.addons: no addon named "karpentr". Did you mean "karpenter"?',
        'stacks.yaml:8: clusters.dev.modules.queue: unknown key "sorce". Did you mean "source"?',
        "stacks.yaml:9: clusters.dev.handoff.b: ${{ modules.nothing.url }}: "
        'no enabled module named "nothing".',
        'stacks.yaml:11: clusters.other: unknown key "parallel".',
        "stacks.yaml:12: clusters.other.modules.a: these need each other: modules.a -> modules.a.",
    ]


def test_paths_are_relative_to_the_file_that_holds_them(loaded):
    included = """
        clusters:
          dev:
            modules:
              m:
                source: ../modules/m
                varsFrom: [{file: dev.tfvars}]
                hooks: {postApply: ./seed.sh --all}
    """
    module = (
        loaded("include: [my clusters/*.yaml]", **{"my clusters/dev.yaml": included})
        .clusters["dev"]
        .modules["m"]
    )
    assert (module.source, module.vars_from[0].file) == ("./modules/m", "my clusters/dev.tfvars")
    assert module.hooks.post_apply.run == "'./my clusters'/./seed.sh --all"
