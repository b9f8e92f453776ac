"""The pool's promises, with the real tofu and small real providers."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from benchmarks.compare import plan_differences
from bridge import providers
from bridge.pool import eligible, placeholders, serving, wake
from bridge.pool.packages import PLATFORM, checksum_of
from bridge.run import RunFolder, RunOptions
from bridge.terraform import lock_file
from bridge.terraform.configuration import Additions
from bridge.terraform.folder import WORK_DIR
from bridge.terraform.tofu import TofuError
from bridge.toolchain import cache_dir
from tests.bridge.pool.harness import addresses, is_gone, module_of, plain_environ, served_by
from tests.support.paths import ROOT
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

RANDOM = "registry.opentofu.org/hashicorp/random"
PET = 'resource "random_pet" "this" {}\n'
UNTIL_OPEN = "for i in $(seq 3000); do test -e open && break; sleep 0.1; done"
STOCK = plain_environ()


@pytest.fixture(scope="module")
def fast():
    with serving(2) as variables:
        yield STOCK | variables


def gated(folder):
    """A module that needs its provider before and after the test lets it go on."""
    return f"""
        resource "random_pet" "before" {{
          provisioner "local-exec" {{
            command = "cd {folder}; echo $PPID > tofu; mv tofu at-gate; {UNTIL_OPEN}"
          }}
        }}
        resource "random_pet" "after" {{ prefix = random_pet.before.id }}
    """


def tofu_at_gate(folder):
    wait_for((folder / "at-gate").exists, "tofu to reach the gate")
    return int((folder / "at-gate").read_text())


def mirror_of_random(folder, *versions):
    """Copies of the real provider, under any version."""
    providers.add_to_mirror("random")
    real = providers.conda_forge_mirror() / RANDOM / providers.CONDA_FORGE_VERSIONS["random"] / PLATFORM
    for version in versions:
        shutil.copytree(real, folder / "mirror" / RANDOM / version / PLATFORM)
    return "mirror"


def lock_of(module):
    (file,) = module.project_dir.glob(f"{WORK_DIR}/*/*/{module.name}/.terraform.lock.hcl")
    return lock_file.read(file)


@pytest.mark.parametrize("executor", ["opentofu", "terraform"])
@pytest.mark.thorough
def test_every_small_provider_plans_and_locks_as_on_the_stock_path(tmp_path, fast, executor):
    text = """
        resource "random_password" "this" { length = 8 }
        resource "null_resource" "this" { triggers = { at = time_static.this.unix } }
        resource "time_static" "this" {}
        resource "tls_private_key" "this" { algorithm = "ED25519" }
        ephemeral "random_password" "this" { length = 8 }
        data "cloudinit_config" "this" {
          part { content = "#!/bin/sh" }
        }
    """
    ours, theirs = (module_of(tmp_path / each, text, executor=executor) for each in ("fast", "stock"))
    plan, _ = ours.apply(fast)

    assert [each.split()[:2] for each in ours.routes] == [["fast", "path"]] * 5
    assert sum(each["mode"] == "managed" for each in plan["resource_changes"]) == 4
    assert plan_differences(plan, theirs.plan(STOCK)) == []
    assert lock_of(ours) == lock_of(theirs)
    assert plan_differences(ours.plan(fast), ours.plan(STOCK)) == []


@pytest.mark.parametrize("backend", [{}, {"local": {"path": "own.tfstate"}}], ids=["store", "pulled"])
@pytest.mark.thorough
def test_a_type_that_is_only_in_the_state_is_destroyed(tmp_path, fast, backend):
    environ = fast | ({"TF_ENCRYPTION": "# none"} if backend else {})  # With it, only tofu reads the state.
    module_of(tmp_path, PET + 'resource "random_uuid" "this" {}', backend=backend).apply(environ)
    module = module_of(tmp_path, PET, backend=backend)

    assert plan_differences(module.plan(environ), module.plan(STOCK)) == []
    assert addresses(module.apply(environ)[1]) == {"random_pet.this"}
    assert served_by(module.log)


def test_a_process_is_shared_only_within_one_environment(tmp_path, fast):
    module = module_of(tmp_path, PET)

    def process_for(**variables):
        module.plan(fast | {"TEAM": "one"} | variables)
        (pid,) = served_by(module.log)
        return psutil.Process(pid)

    first, run = process_for(), RunFolder.create(tmp_path / "run", RunOptions())
    assert process_for(STACKS_CLUSTER="b", STACKS_RUN_DIR=str(run.path)) == first
    other = process_for(TEAM="two")
    assert other != first
    assert (first.environ()["TEAM"], other.environ()["TEAM"]) == ("one", "two")


def test_a_long_apply_keeps_its_provider_to_itself_and_holds_nobody_up(tmp_path, fast):
    slow, quick = module_of(tmp_path, gated(tmp_path), "slow"), module_of(tmp_path, PET, "quick")
    with ThreadPoolExecutor() as threads:
        applying = threads.submit(slow.apply, fast | {"TEST": "long"})
        try:
            tofu_at_gate(tmp_path)
            quick.apply(fast | {"TEST": "long"})
        finally:
            (tmp_path / "open").touch()
        applying.result()

    assert served_by(slow.log).isdisjoint(served_by(quick.log))


@pytest.mark.parametrize(
    ("text", "declared", "variables", "reason"),
    [
        ('resource "local_file" "a" {\nfilename = "a"\ncontent = ""\n}', {}, {}, "may write files"),
        (PET, {"command": "tofu"}, {}, "its `command`"),
        (PET, {}, {"TF_LOG": "error"}, "TF_LOG is set"),
        (PET, {}, {"SSL_CERT_FILE": "ca.pem"}, "SSL_CERT_FILE is a relative path"),
    ],
)
def test_what_the_pool_cannot_serve_takes_the_stock_path(tmp_path, fast, text, declared, variables, reason):
    module = module_of(tmp_path, text, **declared)

    assert len(module.plan(fast | variables)["resource_changes"]) == 1
    (route,) = module.routes
    assert route.startswith("stock path") and reason in route
    assert not served_by(module.log)


def test_init_hashes_no_provider_on_the_stock_path_and_locks_as_tofu_does(tmp_path, fast):
    text = 'resource "local_file" "a" {\nfilename = "a"\ncontent = ""\n}'
    ours, theirs = (module_of(tmp_path / each, text) for each in ("fast", "stock"))

    assert plan_differences(ours.plan(fast), theirs.plan(STOCK)) == []
    assert any(each.startswith("- Using previously-installed hashicorp/local") for each in ours.log)
    assert lock_of(ours) == lock_of(theirs)


def test_a_module_goes_on_when_the_pool_has_gone(tmp_path):
    with serving(1) as variables:
        pass
    module = module_of(tmp_path, PET)

    assert addresses(module.apply(STOCK | variables)[1]) == {"random_pet.this"}
    assert "the provider pool does not answer" in module.routes[-1]


def test_constraints_choose_the_version_and_any_is_pooled(tmp_path, fast):
    constraint = 'terraform {\nrequired_providers { random = { version = "< 3.9" } }\n}\n'
    mirror = mirror_of_random(tmp_path, "3.0.0", "3.99.0")
    old = module_of(tmp_path, PET + constraint, "old", provider_source=mirror)
    new = module_of(tmp_path, PET, "new", provider_source=mirror)
    old.plan(fast)
    new.plan(fast)

    assert (lock_of(old)[RANDOM].version, lock_of(new)[RANDOM].version) == ("3.0.0", "3.99.0")
    assert old.routes == ["fast path for hashicorp/random 3.0.0."]
    assert new.routes == ["fast path for hashicorp/random 3.99.0."]


def test_a_version_that_tofu_does_not_see_in_the_mirror_is_not_forced_on_it(tmp_path, fast):
    module = module_of(tmp_path, PET, provider_source=mirror_of_random(tmp_path, "3.0.0"))
    (tmp_path / "mirror" / RANDOM / "3.1.0").symlink_to("3.0.0")

    module.plan(fast)

    assert lock_of(module)[RANDOM].version == "3.0.0"


def test_a_provider_of_protocol_6_is_served(tmp_path, fast, monkeypatch):
    """None of the pooled ones speaks it yet, so `helm` stands in for their next major release."""
    monkeypatch.setattr(eligible, "objection", lambda _: None)
    text = 'data "helm_template" "this" {\nname = "a"\nchart = "./chart"\n}'
    (tmp_path / "chart").mkdir()
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: chart, version: 1.0.0}")
    module = module_of(tmp_path, text)

    plan = module.plan(fast)

    assert served_by(module.log)
    assert list((cache_dir() / "schemas").glob("*.6"))
    assert plan_differences(plan, module.plan(STOCK)) == []


def test_a_provider_that_does_not_start_in_the_pool_takes_the_stock_path(tmp_path, fast):
    module = module_of(tmp_path, PET, provider_source=mirror_of_random(tmp_path, "3.9.0"))
    (program,) = (tmp_path / "mirror").rglob("terraform-provider-*")
    real = program.rename(tmp_path / "real")
    program.write_text(
        f'#!/bin/sh\n[ -n "$PLUGIN_CLIENT_CERT" ] || exec echo "1|7|unix|x|grpc"\nexec {real}\n'
    )
    program.chmod(0o755)

    assert len(module.plan(fast)["resource_changes"]) == 1
    assert "did not start with a known protocol" in module.routes[0]


def test_a_registrys_checksums_vouch_for_the_plugin_cache_and_stay_pinned(tmp_path, fast):
    """A mirror stands in for the registry."""
    cache = tmp_path / mirror_of_random(tmp_path, "3.9.0")
    environ = fast | {
        "TF_PLUGIN_CACHE_DIR": str(cache),
        "TF_CLI_CONFIG_FILE": str(providers.mirror(["random"])),
    }

    def pinned_to(name, checksum):
        pins = {RANDOM: {"version": "3.9.0", "hashes": [checksum, f"zh:{'0' * 64}"]}}
        return module_of(tmp_path, PET, name, provider_source="registry", pins=pins)

    right = pinned_to("right", checksum_of(cache / RANDOM / "3.9.0" / PLATFORM))
    with right.runner(environ) as runner:
        runner.plan(Additions())
        assert runner.providers_in_use == right.declared["pins"]
    assert "- Using previously-installed hashicorp/random v3.9.0" in right.log
    assert served_by(right.log)
    with pytest.raises(TofuError, match="checksums"):
        pinned_to("wrong", checksum_of(tmp_path / "source")).plan(environ)


def test_a_root_with_its_own_lock_file_recovers_from_a_kill_during_init(tmp_path, fast, monkeypatch):
    root = module_of(tmp_path, PET, root=True)
    own = tmp_path / "source/module/.terraform.lock.hcl"
    lock_file.put(own, RANDOM, lock_file.Entry("3.9.0", []))
    abandoned = []

    def killed_inside(*arguments, real=placeholders.standing_in):
        abandoned.append(real(*arguments))
        abandoned[0].__enter__()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(placeholders, "standing_in", killed_inside)
        root.plan(fast)

    assert addresses(root.apply(STOCK)[1]) == {"random_pet.this"}
    assert lock_file.read(own) == {RANDOM: ("3.9.0", [])}


def test_a_package_that_differs_from_the_lock_file_is_never_started(tmp_path, fast):
    module = module_of(tmp_path, PET, provider_source=mirror_of_random(tmp_path, "3.9.0"))
    module.plan(fast)
    (program,) = (tmp_path / "mirror").rglob("terraform-provider-*")
    before = program.stat()
    damaged = program.read_bytes()[:-1] + b"!"
    program.unlink()  # It is running.
    program.write_bytes(damaged)
    program.chmod(before.st_mode)
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(TofuError, match=r"does not match any of the\s+checksums"):
        module.plan(fast)
    assert not served_by(module.log)


def test_a_crashed_provider_fails_its_own_run_alone(tmp_path, fast):
    module = module_of(tmp_path, gated(tmp_path))
    with ThreadPoolExecutor() as threads:
        applying = threads.submit(module.apply, fast)
        try:
            tofu_at_gate(tmp_path)
            (provider,) = served_by(module.log)
            os.kill(provider, signal.SIGKILL)
        finally:
            (tmp_path / "open").touch()
        with pytest.raises(TofuError, match=r"terraform-provider-random\S* crashed"):
            applying.result()

    plan, state = module.apply(fast)
    assert [each["change"]["actions"] for each in plan["resource_changes"]] == [["create"], ["no-op"]]
    assert addresses(state) == {"random_pet.before", "random_pet.after"}


def test_a_killed_pool_is_replaced_and_leaves_no_provider(tmp_path, fast):
    module = module_of(tmp_path, PET)
    module.plan(fast)
    (provider,) = served_by(module.log)
    psutil.Process(provider).parent().kill()
    wait_for(lambda: is_gone(provider), "the provider to end")

    module.plan(fast)
    assert served_by(module.log) - {provider}


def test_the_pool_starts_at_first_use_is_private_and_ends_with_the_command(tmp_path):
    module, others = module_of(tmp_path, PET), set(psutil.Process().children(recursive=True))
    with serving(2) as variables:
        (folder,) = (Path(each).parent for each in variables.values())
        assert set(psutil.Process().children(recursive=True)) <= others
        module.plan(STOCK | variables)
        (provider,) = map(psutil.Process, served_by(module.log))
        processes = [provider, provider.parent()]
        sockets = [each for process in processes for each in process.net_connections("all")]
        assert {each.family.name for each in sockets} == {"AF_UNIX"}
        assert {Path(each.laddr).parent for each in sockets if each.laddr} == {folder}
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    assert all(is_gone(each.pid) for each in processes)
    assert not folder.exists()


def test_a_pool_that_was_woken_early_is_the_one_that_serves(tmp_path):
    module, others = module_of(tmp_path, PET), set(psutil.Process().children())
    with serving(2) as variables:
        wake(variables)
        wait_for(lambda: set(psutil.Process().children()) - others, "the pool to start")
        (pool,) = set(psutil.Process().children()) - others
        module.plan(STOCK | variables)

        assert [psutil.Process(each).parent() for each in served_by(module.log)] == [pool]


def test_a_tofu_whose_parents_are_killed_keeps_its_provider_until_it_has_saved(tmp_path):
    script = f"""
import pathlib
from bridge.pool import serving
from tests.bridge.pool.harness import module_of, plain_environ
with serving(2) as variables:
    module_of(pathlib.Path({str(tmp_path)!r}), {gated(tmp_path)!r}).apply(plain_environ() | variables)
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, start_new_session=True) as parent:
        try:
            tofu = tofu_at_gate(tmp_path)
            started = psutil.Process(parent.pid).children(recursive=True)
            assert any(
                "bridge.pool.server" in each.cmdline() for each in started if each.ppid() == parent.pid
            )
            os.killpg(parent.pid, signal.SIGKILL)
            parent.wait()
            with pytest.raises(psutil.TimeoutExpired):
                psutil.Process(tofu).wait(2)  # Long enough for the pool to notice.
        finally:
            (tmp_path / "open").touch()

    wait_for(lambda: all(is_gone(each.pid) for each in started), "tofu, the pool and the provider to end")
    (state,) = tmp_path.glob(".stacks/state/terraform/*/*/*.tfstate")
    assert addresses(json.loads(state.read_text())) == {"random_pet.before", "random_pet.after"}
