"""Runs a command, and checks what must hold after it. It uses none of the product's code."""

import json
import re
from collections import Counter

from tests.model.world import ACCOUNTS, address_of, files_in, held_in, id_of

LOOKING = ("preview", "drift")
LOST_STATE = "--accept-lost-state"
_PASSWORD = "hunter2-"
_COMMITTED = ("stacks.lock", "gitops/values/prod.yaml")


def result_of(ran):
    """Empty if the command did not live to give one."""
    return json.loads(ran.stdout)["clusters"]["prod"] if ran.stdout.endswith("}\n") else {}


def ids_deleted(result):
    return {
        attribute["before"]
        for change in result.get("diffs", ())
        for attribute in change["attributes"]
        if change["action"] in ("delete", "replace") and attribute["path"] == "id"
    }


class Oracle:
    def __init__(self, world, checkouts, log):
        self.world, self.checkouts, self.log = world, checkouts, log
        self.account, self.rotations = ACCOUNTS[0], 0
        self.plans = {}
        """By id, the cloud ids that a plan showed as deleted or replaced."""
        self.reported = set()
        """Objects that were in no state while a command said that they may be orphaned."""
        self.protected = set()
        self.commands = Counter()

    def run(self, checkout, command, *flags, approve_plan=None, kill=None):
        world = self.world
        before, stored, holders = world.objects(), self._stored(), world.holders()
        ran = checkout.stacks(
            command,
            *flags,
            *["--json"] * (command != "unlock"),
            environ=self._environ(),
            approve_plan=approve_plan,
            kill=kill,
        )
        result = result_of(ran) if command != "unlock" else {}
        self.commands[command] += 1
        said = result.get("error", "").partition("\n")[0] or result.get("status", "")
        self.log.append(f"  {checkout.path.name}: {' '.join([command, *flags])} -> {ran.status} {said}")
        self.output = ran.stderr
        if not checkout.was_killed:
            assert "Traceback" not in ran.output
            assert not re.search(r"unexpected \w+Error", ran.output)
        self._check_secrets(checkout, ran)
        if command in LOOKING:
            changed = {str(file) for file, _ in stored.items() ^ self._stored().items()}
            assert not changed, f"rule 1: {command} changed {changed}"
        deleted = before - world.objects()
        self._check_approval(deleted, result, ran, {*flags, approve_plan})
        self._check_protection(checkout, command, deleted, ran, flags)
        if result.get("planId") and not result.get("error"):
            self.plans[result["planId"]] = ids_deleted(result)
        self._note_reports(ran, holders)
        if command not in (*LOOKING, "unlock") and ran.status == 0 and not checkout.was_killed:
            self._check_bookkeeping(deleted)
        return ran

    def check_that_others_can_tell(self, other, made):
        """After a run that was cut short, and had `made` these objects."""
        holders = self.world.holders()
        if left := [each for each in made if each not in holders or self.world.is_hook_owed(each)]:
            ran = self.run(other, "preview")
            is_told = ran.status == 1 or re.search("has not finished|belongs to no module", ran.stderr)
            assert is_told, f"rule 4: another checkout is not told of the run that made {left}"

    def _environ(self):
        return {
            "PASSWORD": f"{_PASSWORD}{self.rotations:04}",
            "PULUMI_CONFIG_PASSPHRASE": "model",
            "AWS_ACCESS_KEY_ID": self.account,
            "AWS_SECRET_ACCESS_KEY": "none",
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.world.endpoint,
            "AWS_CONFIG_FILE": "/dev/null",
            "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        }

    def _unsaved(self):
        return [file for each in self.checkouts for file in each.path.glob(".stacks/**/errored.tfstate")]

    def _stored(self):
        own = (each.path / name for each in self.checkouts for name in _COMMITTED)
        return self.world.stored() | {
            file: file.read_bytes() for file in (*own, *self._unsaved()) if file.exists()
        }

    def _check_secrets(self, checkout, ran):
        assert _PASSWORD not in ran.output, "rule 8: a password is in the output"
        # A run that is killed leaves its private variables file, until the next command in that checkout.
        for folder in (self.world.store, *[checkout.path] * (not checkout.was_killed)):
            for file in files_in(folder):
                is_tofus = re.search(r"(?<!/terraform)\.tfstate|/data/providers/", str(file))
                assert is_tofus or _PASSWORD.encode() not in file.read_bytes(), (
                    f"rule 8: a password is in {file}"
                )

    def _check_approval(self, deleted, result, ran, given):
        if given & {"--yes", "auto"}:
            # It may do anything, but must say what. One that fails may not get to.
            shown = ids_deleted(result) if ran.status == 0 else {id_of(each) for each in deleted}
        else:
            shown = set().union(*(self.plans.get(each, ()) for each in given))
        unseen = {each for each in deleted if id_of(each) not in shown}
        assert not unseen, f"rules 5 and 6: no approved plan showed the deletion of {unseen}"

    def _check_protection(self, checkout, command, deleted, ran, flags):
        if "--unprotect" in flags:
            self.protected = set()
        assert not deleted & self.protected, f"rule 6: {deleted & self.protected} was protected"
        if command in ("up", "reconcile") and ran.status != 2:
            wanted = {each.name for each in checkout.modules.values() if each.protect}
            unprotected = {each.name for each in checkout.modules.values()} - wanted
            self.protected = {each for each in self.protected if each.partition("-")[0] not in unprotected}
            if ran.status == 0:
                self.protected = {each for each in self.world.holders() if each.partition("-")[0] in wanted}

    def _note_reports(self, ran, earlier_holders):
        named = " ".join(re.findall(r"may be orphaned: (.*)", ran.output))
        # That refusal is of a whole state, whose objects cannot be named.
        is_lost = any(LOST_STATE in each and "orphaned" not in each for each in ran.stderr.splitlines())
        unheld = self.world.objects() - (self.world.holders().keys() & earlier_holders.keys())
        self.reported |= {each for each in unheld if is_lost or address_of(each) in named}

    def _check_bookkeeping(self, deleted):
        """Once a run says that all is well."""
        holders = self.world.holders()
        unsaved = {each for file in self._unsaved() for each in held_in(file)}
        lost = self.world.objects() - holders.keys() - unsaved - self.reported
        assert not lost, f"rules 2, 3 and 4: {lost} is in no state, and was never reported"
        nobodys = {each.stem for each in self.world.state_files() if self.world.was_destroyed(each)}
        shared = {each for each in deleted if set(holders.get(each, ())) - nobodys}
        assert not shared, f"rule 7: {shared} was another module's too"
