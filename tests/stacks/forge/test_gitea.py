"""`preview --comment` on a real Gitea, which speaks GitHub's API."""

import os
import socket
import subprocess
from contextlib import suppress

import pytest
import requests

from bridge.toolchain import Package, install
from tests.stacks.fleet.harness import VALUE, module
from tests.support.programs import run
from tests.support.sandbox import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

GITEA = Package("gitea", "1.25.5")
SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


@pytest.fixture
def gitea(tmp_path):
    """Its API's URL, and a token of the user `bot`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "app.ini").write_text(SETTINGS.format(port=port))
    command = [install(GITEA) / "bin" / "gitea", "--work-path", tmp_path, "--config", tmp_path / "app.ini"]
    environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "USER": "git"}
    run(*command, "migrate", env=environ)
    user = ["--username=bot", "--email=bot@example.com", "--random-password", "--must-change-password=false"]
    token = run(*command, "admin", "user", "create", *user, "--access-token", env=environ).split()[-1]
    api = f"http://127.0.0.1:{port}/api/v1"

    def answers():
        with suppress(requests.ConnectionError):
            return requests.get(f"{api}/version", timeout=60).ok

    with subprocess.Popen([*command, "web"], env=environ, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(answers, "Gitea")
            yield api, token
        finally:
            server.kill()


def test_one_comment_is_kept_up_to_date_and_rendered_as_text(gitea, project):
    api, token = gitea

    def call(method, path, **body):
        reply = requests.request(
            method, api + path, json=body or None, headers={"Authorization": f"token {token}"}
        )
        assert reply.ok, reply.text
        return reply

    call("POST", "/user/repos", name="infra", auto_init=True, default_branch="main")
    call("POST", "/repos/bot/infra/contents/a", content="YQ==", branch="main", new_branch="change")
    number = call("POST", "/repos/bot/infra/pulls", title="Change", head="change", base="main").json()[
        "number"
    ]
    environ = {"GITHUB_API_URL": api, "GITHUB_REPOSITORY": "bot/infra", "GITHUB_TOKEN": token}
    project.write("value/main.tf", VALUE)
    for value in ("first", "```\n<b>@bot</b> #1"):
        secret = module("${{ secretEnv.PASSWORD }}")
        project.configure({"dev": {"modules": {"note": module(value), "db": secret}}})
        flags = ["--comment", "--pull-request", number, "--format=markdown", "--html=plan.html"]
        ran = project.run("preview", *flags, environ={**environ, "PASSWORD": "correct-horse"})

    (comment,) = call("GET", f"/repos/bot/infra/issues/{number}/comments").json()
    assert comment["body"].strip() == ran.stdout.strip()
    rendered = call("POST", "/markdown", Text=comment["body"], Mode="comment", Context="bot/infra").text
    assert "&lt;b&gt;@bot&lt;/b&gt; #1" in rendered
    assert "<table>" in rendered
    assert "mention" not in rendered
    for shown in (comment["body"], (project.path / "plan.html").read_text()):
        assert "input: (sensitive)" in shown
        assert "correct-horse" not in shown
