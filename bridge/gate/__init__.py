"""The safety checks on a module's Terraform state, which every command passes, plain `pulumi` included.

`terraform.handler` enters through `admission` to read and plan, and through `writing` to apply. The rules
of state (docs/state.md), and where each is enforced:

1. Looking writes nothing: `admission` has no way to write, and `writer` lets in no call that only looks.
2. A state belongs to one account, subscription or cluster: `world`.
3. A state only moves forward: `forward`.
4. Intent is recorded before action: `intent` and `record`.
5. Every loss is in the plan: `losses`.
6. Safeguards count as last applied: `losses`, and `Call.propose` for approvals.
7. Everything has one owner: `owner`.
8. A secret stays secret: `Call.hide`, which all that a call reports passes through.

`bridge.kube.gate` does the same for the objects in a cluster.
"""
