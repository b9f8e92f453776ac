"""Open a module's state for reading and planning, after checking it against the rules of state.

`terraform.handler` uses `Admitted` for previews and drift, and its subclass `Writing` for changes. The rules
are listed in this package's docstring.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Self

from bridge.changes import Attribute, Change
from bridge.errors import Refused
from bridge.gate import forward, intent, losses, owner, upgrades, world
from bridge.gate.forward import Unsaved, Version
from bridge.gate.record import Intent, ModuleRecord, Place, World, record_of, records_under
from bridge.kube.late_credentials import provider_settings
from bridge.plugin.call import Call, name_in
from bridge.plugin.handler import Stored
from bridge.run import SANDBOX_VARIABLE
from bridge.terraform import encryption
from bridge.terraform.configuration import Additions
from bridge.terraform.plan import Plan
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Result, Spec
from bridge.terraform.state import Damaged, State
from bridge.terraform.tofu import TofuError
from bridge.values import secret_texts


class Admitted:
    """A module whose state has passed the checks. It can read and plan; only `Writing` can change it."""

    _runner_type: type[Runner] = Runner

    def __init__(self, runner: Runner, old: Stored | None) -> None:
        self.runner, self.call, self.spec = runner, runner.call, runner.spec
        self.applied = Spec.from_inputs(old.inputs) if old else None
        self.result = Result.from_outputs(old.outputs) if old else Result()
        """Both as Pulumi has them."""
        self.call.hide(secret_texts(self.result.outputs) | (self.applied.secrets if self.applied else set()))
        runner.earlier_key = (self.applied or self.spec).encryption or encryption.CLEAR
        self.record = record_of(runner.store, self.spec.state_key)
        self.state = State({})
        self.shared: dict[str, str] = {}
        """The addresses that the last plan deletes and another module holds too."""
        self._here: dict[str, Place] = {}
        self._clusters: dict[str, Place] = {}
        self._options = self.call.options

    @classmethod
    @contextmanager
    def open(cls, call: Call, spec: Spec, old: Stored | None) -> Iterator[Self]:
        with cls._runner_type.open(call, spec) as runner:
            module = cls(runner, old)
            module._admit()
            yield module

    @classmethod
    def is_at_rest(cls, call: Call, spec: Spec, old: Stored) -> bool:
        """Whether the state is just as the last apply left it. If not, a plan finds out what that means."""
        with Runner.open(call, spec) as runner:
            module = cls(runner, old)
            record = module.record
            if not record or record.unfinished or record.released or Unsaved.left_by(runner):
                return False
            try:
                state = module.state = (runner.saved_state() if spec.in_store else None) or runner.state()
            except (Damaged, TofuError):
                return False
            if runner.place.runs_remotely:  # Its workspace there has variables too.
                return False
            if not spec.in_store and state.digest != module.result.state_digest:
                return False
            versions = {each[:2] for each in module._versions_seen()}
            same_side = record.world.sandbox == (SANDBOX_VARIABLE in call.environ)
            same_safeguards = (record.protect, record.on_delete) == (spec.protect, spec.on_delete)
            is_as_saved = versions == {(state.lineage, state.serial)} and not module.changed_key()
            return same_side and same_safeguards and is_as_saved

    @property
    def unfinished(self) -> Intent | None:
        return self.record.unfinished if self.record else None

    @property
    def owes_hooks(self) -> bool:
        # Before there were records, `drifted` also meant that an apply had not finished.
        return bool(self.unfinished or self.result.unfinished or (self.result.drifted and not self.record))

    @property
    def is_lost(self) -> bool:
        """Whether the recorded resources are in no state, which takes --accept-lost-state to get this far."""
        return any(each.resources and each.lineage != self.state.lineage for each in self._versions_seen())

    @property
    def safeguards(self) -> losses.Safeguards:
        """`protect` and `onDelete` as last applied.

        If Pulumi's state and the record differ, one was restored from a backup, and the stricter value holds.
        """
        both = [each for each in (self.applied, self._live_record) if each]
        forgets = any(each.on_delete == "forget" for each in both)
        return losses.Safeguards(any(each.protect for each in both), "forget" if forgets else "destroy")

    def changed_settings(self) -> list[Change]:
        return [
            *losses.weakened(self.call.label, self.safeguards, self.spec),
            *losses.changed_hooks(self.call.label, self.applied, self.spec),
            *losses.moved_branches(self.call.label, self.applied, self.spec),
            *losses.moved_providers(self.call.label, self.result.providers, self.runner.providers_in_use),
        ]

    def changed_key(self) -> list[Change]:
        """The change of encryption key, if the state must be rewritten for one. Read the state first."""
        spec, before = self.spec, self.runner.earlier_key
        after = spec.encryption or encryption.CLEAR
        if spec.in_store and not (before or after) and encryption.is_asked_for(self.call.environ):
            after = encryption.VARIABLE
        if before is None or before == after or not self.state.document:
            return []
        key = Attribute(path="key", before=encryption.describe(before), after=encryption.describe(after))
        return [Change(module=self.call.label, address="encryption", action="update", attributes=(key,))]

    def plan(self, additions: Additions, *, unread_if_empty: bool = False) -> Plan:
        """Plan, and refuse if the credentials reach another account or cluster than the recorded one."""
        additions = replace(additions, providers=provider_settings(self.call, self.spec.providers))
        self._clusters = world.arrive_in_clusters(self.call, self.spec, self.applied, self.state, self._world)
        keys = world.probed(self.spec, self.state, self.runner.folder.module_dir, self._other_worlds)
        probing = replace(additions, questions=world.probes(keys))
        try:
            plan = self.runner.plan(probing, unread_if_empty=unread_if_empty)
        except TofuError as error:
            self._arrive(keys, error.output)  # The wrong account is the better explanation.
            if world.PROBE not in str(error):
                raise
            self.call.log(f"could not ask for the AWS account: {error}")
            plan = self.runner.plan(additions, unread_if_empty=unread_if_empty)
        self._arrive(keys, plan.output)
        if not self._options.accept_new_world:
            is_new = self.applied is None and not self._live_record
            if not (is_new and self.call.preview and not self.spec.in_store):  # A root may only be watched.
                world.refuse_a_blind_plan(self.spec, plan, self.state, self._world, self._here, is_new=is_new)
        return plan

    def propose(self, plan: Plan | None, more: Sequence[Change] = (), *, removing: bool = False) -> None:
        """Report all that would change. Outside a preview, raise `Refused` unless it may be done now."""
        changes = [*(self._sparing_the_shared(plan) if plan else ()), *more]
        if plan:
            losses.refuse_what_gitops_owns(self.spec, plan)
            upgrades.refuse_a_leap(plan.changes)
        losses.refuse_protected_losses(
            changes,
            self.spec,
            was=self.safeguards.protect and not self._options.unprotect,
            stays=self.spec.protect and not removing,
        )
        self.call.propose(changes)

    def _admit(self) -> None:
        spec, unsaved = self.spec, Unsaved.left_by(self.runner)
        self.state = self._read_state(unsaved)
        rescued = self._can_rescue(unsaved)
        if not self._options.accept_new_world:
            world.refuse_the_other_side_of_the_sandbox(
                spec, self.state, self._world, self.call.environ, applied_here=self.applied is not None
            )
        # A state that was restored from before a rename bears the old name.
        is_ours = spec.in_store and self.result.lineage == self.state.lineage
        if not (is_ours or self._options.take_over):
            owner.refuse_anothers_state(spec, self.state, self._names)
        if not self._options.accept_lost_state:
            forward.refuse_a_step_back(self.state, self._versions_seen())
        if unsaved and rescued:
            self._rescue(unsaved)
        self._account_for_the_last_run(None if rescued else unsaved, rescued=rescued)
        if spec.root and self._options.durable_folders is not None:
            forward.refuse_a_fleeting_state(self.runner, self._options.durable_folders)
        if self.applied is None and spec.root and not (self._live_record or self._options.adopt_only):
            owner.refuse_a_doubtful_root(spec, self.state)
        if self._options.accept_lost_state and not self._options.adopt_only:
            self._overtake_the_lost_versions()

    def _read_state(self, unsaved: Unsaved | None) -> State:
        try:
            return self.runner.state()
        except Damaged as damage:
            if not (self._options.accept_lost_state and self.runner.state_file):
                raise forward.how_to_restore(damage, self.runner.state_file, unsaved) from None
        self._do_without_the_damaged_state()
        return self.runner.state()

    def _do_without_the_damaged_state(self) -> None:
        self.runner.look_at(self.runner.folder.path / "absent.tfstate")

    def _overtake_the_lost_versions(self) -> None:
        """Does nothing here, since a read-only call leaves the state as it is. `Writing` overrides it."""

    def _can_rescue(self, unsaved: Unsaved | None) -> bool:
        return unsaved is not None and unsaved.grew_from(
            self.state, self.record, self.runner.folder.recall("run")
        )

    def _rescue(self, unsaved: Unsaved) -> None:
        self.call.warn(f"an earlier run could not save its state. Keep {unsaved.file}: `up` will save it.")
        if not self.spec.root:
            self.runner.look_at(unsaved.file)
            self.state = self.runner.state()

    def _account_for_the_last_run(self, unsaved: Unsaved | None, *, rescued: bool) -> None:
        """Warn of an unfinished earlier run, and refuse if its unsaved state may have orphaned resources.

        `unsaved` is a state file that it left and that cannot be pushed.
        """
        begun, last = self.runner.folder.recall("begun") or {}, self.unfinished
        orphans = {} if rescued else intent.unrecorded(last, begun, self.state)
        what = intent.describe(last) if last else "an earlier run"
        if unsaved and unsaved.state:
            orphans |= unsaved.only_here(self.state)
            problem = (
                f"{unsaved.file} has a state that could not be saved, and the backend has changed since."
            )
        elif unsaved:
            problem = f"{what} could not save its state, and {unsaved.file} is empty or cannot be read."
        elif last and last.unsaved and not rescued:
            problem = f"{what} could not save its state. Run `up` where it left errored.tfstate."
        else:
            problem = ""
        if problem and orphans and not self._options.accept_lost_state:
            raise Refused(f"{problem} {intent.name_orphans(orphans)} {forward.GO_ON}")
        if (last or orphans) and not rescued:
            owed = [f"Its {name} hook is owed." for name in (last.hooks if last else ())]
            named = [intent.name_orphans(orphans)] if orphans else []
            self.call.warn(" ".join([f"{what} has not finished.", *owed, *named]))

    def _versions_seen(self) -> Iterator[Version]:
        if self.applied:
            yield Version(self.result.lineage, self.result.serial, self.result.resources)
        store, key = self.runner.store, self.spec.state_key
        if last_here := forward.newer_record(self.call.project_dir, store, key, self.record):
            yield _version(last_here)
        if self.record:
            yield _version(self.record)

    @property
    def _names(self) -> set[str]:
        """Every name that the module has had. The record may know of a rename that Pulumi did not save."""
        urns = [self.record.urn] if self.record and self.applied else []
        recorded = (f"{self.call.project}/{self.call.stack}/{name_in(each)}" for each in urns)
        return {each.owner for each in (self.spec, self.applied) if each}.union(recorded)

    @property
    def _live_record(self) -> ModuleRecord | None:
        return self.record if self.record and not self.record.released else None

    @property
    def _world(self) -> World:
        return self.record.world if self.record else World.model_validate_json(self.result.world)

    def _arrive(self, keys: Sequence[str], plan_output: str) -> None:
        self._here = world.found(self.spec, keys, plan_output, self.call.environ)
        if self._options.accept_new_world:
            return
        world.refuse_another_place(self.state, self._world, self._here)
        in_use = {each.provider for each in self.state.instances}
        if new := {key: place for key, place in self._here.items() if key not in in_use and place.login}:
            world.refuse_leaving_the_others(new, self._other_worlds())

    def _other_worlds(self) -> dict[str, World]:
        return {key.rpartition("/")[2]: each.world for key, each in self._siblings.items() if each.resources}

    @cached_property
    def _siblings(self) -> dict[str, ModuleRecord]:
        records = records_under(self.runner.store, self.spec.state_key.rpartition("/")[0])
        return {
            key: each for key, each in records.items() if key != self.spec.state_key and not each.released
        }

    def _others(self, *, afresh: bool = False) -> dict[str, ModuleRecord]:
        """The records of the project's other modules. Those of other clusters are read only once in a run."""
        store, (project, cluster, _) = self.runner.store, self.spec.state_key.split("/")
        if afresh:
            vars(self).pop("_siblings", None)
        if afresh or (store.url, project) not in self.call.memo:
            self.call.memo[store.url, project] = records_under(store, project)
        everyone = self.call.memo[store.url, project].items()
        return {key: each for key, each in everyone if key.split("/")[1] != cluster} | self._siblings

    def _sparing_the_shared(self, plan: Plan) -> list[Change]:
        held = owner.at_stake(self.spec, self.state, plan)
        self.shared = owner.also_held(held, self._others()) if held else {}
        if not self._options.forget_shared:
            owner.refuse_deleting_anothers(plan, self.shared)
        return [
            each.model_copy(update={"action": "forget"})
            if each.action == "delete" and plan.whole(each.address) in self.shared
            else each
            for each in plan.changes
        ]


def _version(record: ModuleRecord) -> Version:
    """A released module counts as having no resources: its state may since have been moved or deleted."""
    return Version(record.lineage, record.serial, 0 if record.released else record.resources)
