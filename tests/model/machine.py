"""Two people edit one project and run commands on it, on their worst day."""

import json
import re
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.model.aws import Outage
from tests.model.checkout import VICTIMS, Checkout, Module
from tests.model.oracle import LOST_STATE, Oracle, result_of
from tests.model.world import ACCOUNTS, World, plain

WHO = st.sampled_from([0, 1])
WHICH = st.integers(0, 11)
"""Picks among whatever there is by then. A draw must not depend on how a kill turned out."""
APPROVALS = st.sampled_from(["reviewed", "yes", "yes", "earlier", "none"])
CHANGING = st.sampled_from(["up", "up", "up", "reconcile", "destroy"])
KINDS = st.sampled_from(["thing", "thing", "thing", "file", "file", "parameter"])
SHOWS_THE_PLAN = {"up": ["preview"], "reconcile": ["preview", "--refresh"], "destroy": ["destroy"]}
MOST_MODULES = 3
STEPS = 30
OVERRIDES = (LOST_STATE, "--unprotect", "--forget-shared", "--take-over")


def pick(choices, which):
    return list(choices)[which % len(choices)] if choices else None


class BadDay(RuleBasedStateMachine):
    def __init__(self, tally):
        super().__init__()
        self.tally, self.log = tally, []
        self.numbers = count()
        self.commits = []
        self.versions = {}
        """By file of the backend, every whole version that it has had."""
        self.last_plan = None
        self.restored = set()
        self.oracle = None

    @initialize(
        backend=st.sampled_from(["file", "file", "s3"]), kind=KINDS, protect=st.booleans(), salt=st.integers()
    )
    def deploy(self, backend, kind, protect, salt):
        hypothesis.assume(salt)  # Whatever the seed, Hypothesis begins with the history of all zeros.
        self.home = Path(tempfile.mkdtemp(prefix="model"))
        self.world = World(self.home, backend)
        self.checkouts = [Checkout(self.home / name, self.world) for name in "ab"]
        self.oracle = Oracle(self.world, self.checkouts, self.log)
        self.step(f"deploy to {backend}")
        self.commit(0, {"db": Module("thing", "db", 2, protect=protect), "net": Module(kind, "net")})
        self.checkouts[1].modules = self.commits[-1]
        assert self.oracle.run(self.checkouts[0], "up", "--yes").status == 0

    def step(self, text):
        self.tally["steps"] += 1
        self.log.append(text)

    def commit(self, who, modules):
        self.checkouts[who].modules = modules
        self.commits.append(modules)
        self.log.append(f"  {'ab'[who]} has {modules}")

    def change(self, who, which, edit):
        modules = self.checkouts[who].modules
        if key := pick(modules, which):
            self.commit(who, {**modules, key: edit(modules[key])})

    @rule(who=WHO, which=WHICH, replacing=st.booleans())
    def edit(self, who, which, replacing):
        self.step("edit")
        self.change(
            who, which, lambda it: replace(it, generation=it.generation + 1) if replacing else it.grown()
        )

    @rule(who=WHO, which=WHICH, kind=KINDS)
    def add_or_remove(self, who, which, kind):
        self.step("add or remove")
        modules, name = self.checkouts[who].modules, f"m{next(self.numbers)}"
        if len(modules) < MOST_MODULES and (which % 2 or not modules):
            self.commit(who, {**modules, name: Module(kind, name)})
        else:
            self.commit(who, {key: each for key, each in modules.items() if key != pick(modules, which // 2)})

    @rule(who=WHO, which=WHICH, says_so=st.booleans())
    def rename(self, who, which, says_so):
        self.step("rename")
        modules = dict(self.checkouts[who].modules)
        if key := pick(modules, which):
            modules[f"m{next(self.numbers)}"] = replace(modules.pop(key), moved_from=key if says_so else None)
            self.commit(who, modules)

    @rule(who=WHO, which=WHICH, replacing=st.booleans())
    def protect_or_unprotect(self, who, which, replacing):
        self.step("protect or unprotect")
        self.change(
            who, which, lambda it: replace(it, protect=not it.protect, generation=it.generation + replacing)
        )

    @rule(who=WHO, back=st.sampled_from([0, 0, 1, 2, 5]))
    def pull_or_revert(self, who, back):
        self.step("pull or revert")
        self.commit(who, pick(self.commits[::-1], back))

    @rule()
    def rotate_the_password(self):
        self.step("rotate the password")
        self.oracle.rotations += 1

    @rule(who=WHO, command=CHANGING, approval=APPROVALS)
    def change_the_cloud(self, who, command, approval):
        self.step(f"{command}, approved: {approval}")
        self.approved(self.checkouts[who], command, approval)

    @rule(who=WHO, approval=APPROVALS)
    def up(self, who, approval):
        self.change_the_cloud(who, "up", approval)

    @rule(who=WHO, command=st.sampled_from(["preview", "preview", "drift"]))
    def look(self, who, command):
        self.step(command)
        self.last_plan = (
            result_of(self.oracle.run(self.checkouts[who], command)).get("planId") or self.last_plan
        )

    @rule(who=WHO)
    def unlock(self, who):
        self.step("unlock")
        self.oracle.run(self.checkouts[who], "unlock", "--yes")

    @rule(
        who=WHO,
        which=WHICH,
        command=CHANGING,
        victim=st.sampled_from(VICTIMS),
        moment=st.sampled_from(range(1, 20)),
    )
    def kill(self, who, which, command, victim, moment):
        self.step(f"kill {victim} at moment {moment} of {command}")
        self.change(who, which, Module.grown)
        before = self.world.objects()
        self.approved(self.checkouts[who], command, "yes", kill=(victim, moment))
        self.tally["kills"] += self.checkouts[who].was_killed
        self.oracle.check_that_others_can_tell(self.checkouts[1 - who], self.world.objects() - before)

    @precondition(lambda self: self.world.url.startswith("s3"))
    @rule(
        who=WHO,
        which=WHICH,
        command=CHANGING,
        kind=st.sampled_from(["refuses", "is full"]),
        writes=st.sampled_from(range(16)),
    )
    def lose_the_backend(self, who, which, command, kind, writes):
        self.step(f"the backend {kind} after {writes} writes of {command}")
        self.change(who, which, Module.grown)
        self.world.outage = Outage(kind, writes)
        before = self.world.objects()
        self.approved(self.checkouts[who], command, "yes")
        self.world.outage = None
        self.oracle.check_that_others_can_tell(self.checkouts[1 - who], self.world.objects() - before)

    @rule(who=WHO, which=WHICH, version=WHICH, then=CHANGING)
    def restore_an_older_state(self, who, which, version, then):
        self.step("restore an older state")
        if all(len(each) < 2 for each in self.versions.values()):
            self.change(who, which, Module.grown)
            self.approved(self.checkouts[who], "up", "yes")
            self.keep_every_version()
        older = {file: each[:-1] for file, each in self.versions.items() if len(each) > 1}
        if file := pick(older, which):
            self.log.append(f"  {file.name} goes back")
            file.write_bytes(pick(older[file][::-1], version))
            self.restored.add(file)
            self.approved(self.checkouts[who], then, "yes")

    @rule(which=WHICH, share=st.sampled_from([0.0, 0.3, 0.9]))
    def cut_a_state_short(self, which, share):
        self.step(f"cut a state to {share}")
        if file := pick(self.world.state_files(), which):
            self.log.append(f"  {file.name} is cut")
            file.write_bytes((content := file.read_bytes())[: int(len(content) * share)])

    @precondition(lambda self: any(each.kind == "parameter" for it in self.commits for each in it.values()))
    @rule(who=WHO, then=st.sampled_from(["reconcile", "destroy"]))
    def swap_the_account(self, who, then):
        self.step("swap the account")
        self.oracle.account = ACCOUNTS[self.oracle.account == ACCOUNTS[0]]
        self.approved(self.checkouts[who], then, "yes")

    @rule(who=WHO)
    def lose_a_checkout(self, who):
        self.step(f"lose the checkout {'ab'[who]}")
        self.checkouts[who].clone()

    @rule(who=WHO)
    def converge(self, who):
        """Someone does what each refusal says, until `up` succeeds. Then all must be as configured."""
        self.step("converge")
        checkout, flags = self.checkouts[who], []
        for _ in range(10):
            ran = self.oracle.run(checkout, "up", "--yes", "--refresh", *flags)
            if ran.status == 0:
                break
            flags = self.follow_the_advice(who, ran.output, flags)
        assert ran.status == 0, "following its advice leads nowhere"
        objects, everyone = self.world.objects(), self.world.holders()
        # A checkpoint from before a teardown lacks the key to later modules' inputs, so those are only named.
        strays = (
            re.findall(r"Add the module (\w+) again", ran.output)
            if self.restored & set(self.world.checkpoint_files())
            else ()
        )
        foreign = {*strays, *(each.stem for each in self.restored if self.world.was_destroyed(each))}
        holders = {each: ours for each in everyone if (ours := set(everyone[each]) - foreign)}
        wanted = Counter(each for module in checkout.modules.values() for each in module.wanted())
        assert Counter(plain(each) for each in holders for _ in holders[each]) == wanted, f"states: {holders}"
        # A provisioner's thing cannot be refreshed, so a state that was accepted may hold one that has gone.
        assert {each for each in holders if "." not in each} <= objects, f"missing from {objects}"
        assert not [each for each in holders.keys() & objects if self.world.is_hook_owed(each)], (
            "rule 4: a hook is owed"
        )
        for orphan in objects - everyone.keys():
            (self.world.cloud / orphan).unlink()
        assert result_of(self.oracle.run(checkout, "preview"))["status"] == "unchanged"

    def follow_the_advice(self, who, output, flags):
        checkout = self.checkouts[who]
        renamed = re.search(r"(\w+): its state's place .* resources of model/prod/(\w+)", output)
        if "stacks unlock" in output:
            self.oracle.run(checkout, "unlock", "--yes")
        elif account := re.search(r"in the AWS account (\d+)", output):
            self.oracle.account = account[1]
        elif damaged := re.search(r"its state, s3://state/(\S+), is cut short", output):
            (self.world.store / damaged[1]).unlink()
            return [*flags, LOST_STATE]
        elif renamed and renamed[1] in checkout.modules and not checkout.modules[renamed[1]].moved_from:
            key, old = renamed.groups()
            self.commit(who, {**checkout.modules, key: replace(checkout.modules[key], moved_from=old)})
        elif "remove `movedFrom`" in output:
            self.commit(who, {key: replace(each, moved_from=None) for key, each in checkout.modules.items()})
        elif "set `protect: false` and run" in output and any(e.protect for e in checkout.modules.values()):
            self.commit(who, {key: replace(each, protect=False) for key, each in checkout.modules.items()})
        else:
            advised = [each for each in OVERRIDES if each in output and each not in flags]
            assert advised, "a clean `up` failed, and gave no way forward"
            return [*flags, *advised]
        return flags

    def approved(self, checkout, command, approval, kill=None):
        if approval == "reviewed":
            self.last_plan = result_of(self.oracle.run(checkout, *SHOWS_THE_PLAN[command])).get("planId")
        if approval == "yes" and command == "reconcile":
            self.oracle.run(checkout, command, approve_plan="auto", kill=kill)
        else:
            by_id = ["--approve", self.last_plan] if self.last_plan and approval != "none" else []
            self.oracle.run(checkout, command, *(["--yes"] if approval == "yes" else by_id), kill=kill)

    @invariant()
    def keep_every_version(self):
        """As a bucket with versioning does."""
        for file in (*self.world.state_files(), *self.world.checkpoint_files()):
            versions, content = self.versions.setdefault(file, []), file.read_bytes()
            with suppress(ValueError):  # It is cut short.
                if json.loads(content) and content not in versions:
                    versions.append(content)

    def teardown(self):
        if self.oracle is None:
            return
        failure = sys.exception()
        try:
            if failure is None:
                self.converge(0)
        except Exception as error:
            failure = error
        self.world.cleanup.close()
        self.tally.update(self.oracle.commands)
        if isinstance(failure, Exception):
            cause = str(failure).partition("\n")[0] if isinstance(failure, AssertionError) else ""
            cause = cause or "".join(traceback.format_exception(failure))
            raise _Ended("\n".join([cause, *self.log, self.oracle.output, f"The files are in {self.home}."]))
        shutil.rmtree(self.home)


class _Ended(BaseException):
    """Hypothesis would run a failed history again, and no kill lands at the same instant twice."""


def live_through(seed):
    """One history, then a clean `up`. Counts its steps, kills and commands."""
    tally = Counter()
    settings = hypothesis.settings(
        max_examples=1,
        stateful_step_count=STEPS,
        derandomize=False,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    try:
        run_state_machine_as_test(hypothesis.seed(seed)(lambda: BadDay(tally)), settings=settings)
    except _Ended as violation:
        raise AssertionError(f"{violation}\nTo replay it: make soak ARGS='--seed {seed} --steps 1'") from None
    return tally
