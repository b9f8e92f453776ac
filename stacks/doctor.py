"""What stands between this machine and a successful `up`, and how to fix it."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Literal

from bridge import toolchain
from bridge.errors import BridgeError
from bridge.terraform.environment import executor_tool
from bridge.toolchain import HELM, PULUMI, TOFU, Package, Tool
from stacks.config import ClusterConfig, Config
from stacks.engine import backend
from stacks.engine.module_states import reach_module_states
from stacks.engine.stack import PulumiStack
from stacks.fleet.session import Session
from stacks.sandbox.fleet import packages as sandbox_packages

Level = Literal["ok", "note", "problem"]

INSTALL = "Run `stacks doctor --install`, or let the first command that needs it fetch it."


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    detail: str
    fix: str = ""


def tools(config: Config | None, clusters: Sequence[ClusterConfig], *, install: bool) -> Iterator[Finding]:
    needed = [PULUMI, TOFU, *(_executors(config, clusters) if config else ())]
    for tool in dict.fromkeys([*needed, HELM]):
        fix = toolchain.manual_install(tool) or INSTALL
        found = _attempt(
            tool.command, partial(_tool, tool, install), fix, "problem" if tool in needed else "note"
        )
        yield _unless_untested(tool, found)
    git = shutil.which("git")
    yield Finding("ok", "git", git) if git else Finding("problem", "git", "not found", "Install git.")
    for package in sandbox_packages(clusters):
        yield _attempt(package.name, partial(_package, package, install), INSTALL, "note")


def clusters(session: Session, chosen: Sequence[ClusterConfig]) -> list[Finding]:
    with ThreadPoolExecutor(session.parallel) as pool:
        return [
            finding
            for found in pool.map(lambda each: list(_cluster(session, each)), chosen)
            for finding in found
        ]


def _attempt(subject: str, check: Callable[[], str], fix: str, level: Level = "problem") -> Finding:
    try:
        return Finding("ok", subject, check())
    except (BridgeError, OSError) as error:
        return Finding(level, subject, str(error), fix)


def _executors(config: Config, clusters: Sequence[ClusterConfig]) -> Iterator[Tool]:
    yield executor_tool(config.toolchain.executor, config.toolchain.executor_version)
    for module in (module for cluster in clusters for module in cluster.enabled_modules.values()):
        if module.executor or module.executor_version:
            yield executor_tool(module.executor or config.toolchain.executor, module.executor_version)


def _tool(tool: Tool, install: bool) -> str:
    program = (
        toolchain.require(tool) if install and not toolchain.manual_install(tool) else toolchain.find(tool)
    )
    if program is None:
        raise BridgeError(
            f"not found in version {tool.at_least + ' or later' if tool.at_least else tool.package.version}"
        )
    return f"{toolchain.version_of(program)} at {program}"


def _unless_untested(tool: Tool, found: Finding) -> Finding:
    program = toolchain.find(tool)
    if program is None or tool.is_tested(toolchain.version_of(program)):
        return found
    fix = f"If it misbehaves, put {tool.command} {tool.package.version} first on PATH."
    return Finding(
        "note", found.subject, f"{found.detail}: newer than {tool.tested_to}, the last one tested", fix
    )


def _package(package: Package, install: bool) -> str:
    if install:
        toolchain.install(package)
    if not package.installed:
        raise BridgeError(f"{package.version}, for the sandbox, is not installed yet")
    return f"{package.version}, for the sandbox"


def _cluster(session: Session, cluster: ClusterConfig) -> Iterator[Finding]:
    name = cluster.name
    if session.is_gone(cluster):
        yield Finding("note", f"{name} sandbox", "not running", "`stacks up` starts it.")
        return
    stack = session.stack(cluster)
    if (account := cluster.platform.account).section:
        yield _attempt(f"{name} credentials", partial(account.caller, stack.environ), account.login_advice)
    fix = backend.access_advice(stack.store)
    state = _attempt(f"{name} state", partial(_state, stack), fix)
    yield state
    if state.level == "ok" and not stack.store.is_local:
        yield _attempt(f"{name} module states", partial(reach_module_states, stack), fix)
    if state.level == "ok" and stack.store.secrets_provider:
        fix = "Check that the key exists in that region, and that these credentials may encrypt with it."
        yield _attempt(f"{name} secrets", partial(_secrets, stack), fix)
    if cluster.has_api and state.level == "ok":
        fix = "Check the network path to the API server; `access.proxyUrl` reaches a private one."
        yield _attempt(f"{name} access", partial(_access, cluster, stack), fix)


def _state(stack: PulumiStack) -> str:
    checkpoint = stack.checkpoint(with_secrets=True)
    where = stack.store.folder(stack.project_dir) if stack.store.is_local else stack.store.url
    return f"{len(checkpoint.modules)} modules recorded in {where}"


def _secrets(stack: PulumiStack) -> str:
    stack.try_secrets_provider()
    return f"{stack.store.secrets_provider} encrypts"


def _access(cluster: ClusterConfig, stack: PulumiStack) -> str:
    from bridge.kube.api import Api, Ref
    from bridge.kube.target import Target

    checkpoint = stack.checkpoint()
    published, publication = checkpoint.outputs.get("gitops"), checkpoint.publication
    if published and publication and (connection := Target.parse(published).cluster):
        api = Api.of(stack.call(checkpoint, publication.urn, lambda event: None), connection)
    elif not cluster.sandbox and (connection := cluster.platform.configured_connection(stack.project_dir)):
        api = Api(connection, stack.environ, stack.project_dir)
    else:
        return "not deployed yet"
    api.get(Ref("v1", "Namespace", None, "kube-system"))
    return f"reached {api.server}"
