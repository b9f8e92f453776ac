"""The one way to a module's state. Whatever command or engine asks, the rules of state are kept here.

1. Looking writes nothing: `admission` has no way to write, and `writer` lets in no call that only looks.
2. A state belongs to one world: `world`.
3. A state only moves forward: `forward`.
4. Intent is recorded before action: `intent` and `record`.
5. Every loss is in the plan: `losses`.
6. What was applied governs: `losses`, and `Call.propose` for approvals.
7. Everything has one owner: `owner`.
8. A secret stays secret: `Call.hide`, which all that a call reports passes through.

`bridge.kube.gate` does the same for the objects in a cluster.
"""
