import os
from pathlib import Path

import click

from stacks.config.editing import as_yaml
from stacks.scaffold import charts, project

_NEW_ROLES = (
    "each addon gets a new role, with our policy, and our values under yours. "
    "To keep what runs as it is, use `stacks adopt`"
)


@click.command("init")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--cloud", type=click.Choice(["aws", "azure"]), default="aws", show_default=True)
@click.option("--engine", type=click.Choice(["argocd", "flux"]), default="argocd", show_default=True)
@click.option(
    "--from-blueprints",
    "blueprints",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Start from an existing cluster's eks-blueprints-addons settings: module blocks or a tfvars file.",
)
@click.option(
    "--update-charts", is_flag=True, help="Bring the project's copy of our charts and schema up to date."
)
def command(folder: Path, cloud: str, engine: str, blueprints: Path | None, update_charts: bool) -> None:
    """Start a project with one sandbox cluster. Nothing that exists is overwritten."""
    if update_charts:
        _update(folder.resolve())
        return
    if cloud == "azure" and (blueprints or engine == "flux"):
        raise click.UsageError("An ARO cluster runs OpenShift GitOps, and takes no EKS addons.")
    converted = None
    if blueprints:
        from stacks.scaffold.blueprints import convert

        converted = convert(blueprints, engine)
    clusters = converted.clusters if converted else None
    made = project.create(folder.resolve(), cloud=cloud, engine=engine, clusters=clusters)
    for name, is_new in made.items():
        click.echo(f"wrote  {name}" if is_new else f"kept   {name}, which is there already")
    if converted and not made["stacks.yaml"]:
        click.echo(f"\nAdd this to your stacks.yaml:\n\n{as_yaml({'clusters': clusters})}")
    if converted:
        _list("Not carried over", converted.left_out)
        _list("Not as it was", [*converted.differences, _NEW_ROLES])
        _list("Not needed", [", ".join(converted.not_needed)] * bool(converted.not_needed))
    there = "" if folder.resolve() == Path.cwd() else f"cd {os.path.relpath(folder)} && "
    click.echo(f"\nNext: {there}stacks {'preview' if converted else 'up'}")


def _list(title: str, lines: list[str]) -> None:
    if lines:
        click.echo("\n".join(["", f"{title}:", *(f"  {each}" for each in lines)]))


def _update(folder: Path) -> None:
    from stacks.config import load

    config = load(folder)
    project.write_schema(config.dir)
    for path in sorted({cluster.gitops.path for cluster in config.clusters.values()}):
        updated, edited = charts.update(config.dir / path)
        for name in updated:
            click.echo(f"updated  {path}/{name}")
        for name in edited:
            click.echo(f"kept     {path}/{name}, which you edited. Ours is in {path}/{charts.NEW}/")
        if not updated and not edited:
            click.echo(f"{path} is up to date.")
