"""`--target`: find the part of each cluster's program that some modules need."""

from collections.abc import Collection, Sequence

from bridge.errors import BridgeError, did_you_mean
from stacks.config import ClusterConfig
from stacks.fleet.operation import Operation
from stacks.fleet.session import Session


def narrow(
    session: Session, clusters: Sequence[ClusterConfig], modules: Collection[str]
) -> list[ClusterConfig]:
    """Limit the session to these modules and what they need. Gives the clusters that have any of them."""
    if not modules:
        return list(clusters)
    import pulumi

    from stacks.engine.partial import Declarations
    from stacks.forecast.dry_run import dry_run

    def declarations(cluster: ClusterConfig) -> Declarations:
        found, operation = Declarations(), Operation(session, cluster)

        def program() -> pulumi.Output[None]:
            found.watch()
            declare()
            return pulumi.Output.from_input(None)

        try:
            declare = operation.program({})
            dry_run(program, session.config.project, cluster.id)
        except (BridgeError, pulumi.RunError) as error:
            raise BridgeError(f"{cluster.name}: {error}") from None
        return found

    session.start_sandbox(clusters)
    labels, known = {each.rpartition(".")[2] for each in modules}, set[str]()
    for cluster in clusters:
        declared = declarations(cluster)
        known |= declared.modules.keys()
        if wanted := labels & declared.modules.keys():
            session.parts[cluster.name] = declared.part_for(wanted)
    if unknown := sorted(labels - known):
        hint = did_you_mean(unknown[0], known) or f" There are: {', '.join(sorted(known)) or 'none'}."
        raise BridgeError(f'No selected cluster has a module named "{unknown[0]}".{hint}')
    return [each for each in clusters if each.name in session.parts]
