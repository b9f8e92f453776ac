"""One cluster's settings, as a Pulumi program. `cluster.declare` is where it starts."""


def run() -> None:
    """Declare the cluster whose id is the stack's name: the `__main__.py` of a project for plain `pulumi`."""
    from stacks.program.standalone import declare_selected

    declare_selected()
