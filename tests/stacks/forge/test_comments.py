"""Comments, against a stand-in for the parts of GitHub's and GitLab's APIs that they use."""

import json
import re
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from bridge.errors import BridgeError
from stacks import forge
from stacks.fleet.results import FleetResult
from stacks.report import markdown
from tests.stacks.fleet.harness import change, planned, serving

TOKEN = "token-for-the-test"
FIRST = markdown.comment("p", FleetResult({"dev": planned(change("create"))}))
SECOND = markdown.comment("p", FleetResult({"dev": planned(change("delete"))}))
US, STRANGER = {"id": 1, "type": "User"}, {"id": 2, "type": "User"}
WORKFLOW = {"id": 3, "type": "Bot"}


class Forge:
    def __init__(self, kind):
        self.on_gitlab, self.author = kind == "gitlab", WORKFLOW if kind == "workflow" else US
        self.url, self.comments, self.slept = "", [], []
        self.mishaps = []
        """Answers to give first."""
        self.loses_an_answer = False

    @property
    def environ(self):
        if self.on_gitlab:
            return {
                "CI_API_V4_URL": self.url,
                "CI_PROJECT_ID": "5",
                "CI_MERGE_REQUEST_IID": "7",
                "GITLAB_TOKEN": TOKEN,
            }
        github = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "acme/infra", "GITHUB_TOKEN": TOKEN}
        return {**github, "GITHUB_REF": "refs/pull/7/merge"}

    @property
    def bodies(self):
        return [each["body"] for each in self.comments]

    def post(self, body, **environ):
        forge.post(forge.pull_request(self.environ | environ), body, sleep=self.slept.append)

    def add(self, body, author):
        self.comments.append(
            {"id": len(self.comments), "body": body, "author" if self.on_gitlab else "user": author}
        )

    def __call__(self, request):
        if self.mishaps:
            return self.mishaps.pop(0)
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        url, call = urlsplit(request.path), f"{request.method} {urlsplit(request.path).path}"
        listed = (
            "/projects/5/merge_requests/7/notes" if self.on_gitlab else "/repos/acme/infra/issues/7/comments"
        )
        edit = rf"PUT {listed}/(\d+)" if self.on_gitlab else r"PATCH /repos/acme/infra/issues/comments/(\d+)"
        if call == "GET /user":
            refused = (403, {"message": "Resource not accessible by integration"}, {})
            return refused if self.author is WORKFLOW else (200, self.author, {})
        if call == f"GET {listed}":
            return self._page(listed, {key: int(each[0]) for key, each in parse_qs(url.query).items()})
        if call == f"POST {listed}":
            self.add(request.json["body"], self.author)
            lost, self.loses_an_answer = self.loses_an_answer, False
            return 502 if lost else 201, self.comments[-1], {}
        if found := re.fullmatch(edit, call):
            self.comments[int(found[1])]["body"] = request.json["body"]
            return 200, self.comments[int(found[1])], {}
        return 404, {"message": "Not Found"}, {}

    def _page(self, path, query):
        size, page = min(query.get("per_page", 20), 100), query.get("page", 1)
        more = {"Link": f'<{self.url}{path}?page={page + 1}&per_page={size}>; rel="next"'}
        return (
            200,
            self.comments[(page - 1) * size : page * size],
            more if page * size < len(self.comments) else {},
        )


@pytest.fixture
def server(request):
    made = Forge(getattr(request, "param", "github"))
    with serving(made) as made.url:
        yield made


@pytest.mark.parametrize("server", ["github", "workflow", "gitlab"], indirect=True)
def test_our_comment_is_found_on_a_later_page_and_no_other_is_touched(server):
    others = [FIRST, *["Looks good"] * 230]
    for body in others:
        server.add(body, STRANGER)
    another_project = markdown.comment("other", FleetResult({}))
    server.post(another_project)
    server.post(FIRST)
    server.post(SECOND)
    assert server.bodies == [*others, another_project, SECOND]


def limit_ending_in(seconds):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + seconds}
    return 403, {"message": "API rate limit exceeded"}, headers


@pytest.mark.parametrize(
    ("mishap", "seconds"),
    [
        ((429, "Retry later", {"Retry-After": 17}), 17),
        ((403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": 9}), 9),
        ((403, {"message": "You have exceeded a secondary rate limit."}, {}), 60),
        (limit_ending_in(-5), 1),
        ((503, "", {}), 2),
    ],
)
def test_it_waits_as_long_as_it_is_told(server, mishap, seconds):
    server.mishaps.append(mishap)
    server.post(FIRST)
    assert (server.slept, server.bodies) == ([seconds], [FIRST])


def test_a_lost_answer_makes_no_second_comment(server):
    server.loses_an_answer = True
    server.post(FIRST)
    assert server.bodies == [FIRST]


@pytest.mark.parametrize(
    ("mishaps", "environ", "message", "waits"),
    [
        ([], {"GITHUB_TOKEN": "wrong-token"}, r"401 \(Bad credentials\). The token must be allowed", 0),
        ([], {"GITHUB_REF": "refs/pull/8/merge"}, r"404 \(Not Found\)", 0),
        ([], {"GITHUB_REF": "refs/heads/main"}, "not about a pull request", 0),
        ([], {"GITHUB_TOKEN": ""}, "needs GITHUB_TOKEN or GH_TOKEN", 0),
        ([limit_ending_in(90000)], {}, r"rate limit ends in \d+ s", 0),
        ([(500, "", {})] * 4, {}, "answered 500", 3),
        ([(200, "a sign-in page", {})], {}, "does not answer as a forge's API does", 0),
    ],
)
def test_a_failure_says_why_and_never_shows_the_token(server, mishaps, environ, message, waits):
    server.mishaps += mishaps
    with pytest.raises(BridgeError, match=message) as raised:
        server.post(FIRST, **environ)
    assert TOKEN not in str(raised.value)
    assert (len(server.slept), server.comments) == (waits, [])


def test_the_number_can_come_from_the_event(server, tmp_path):
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"number": 7}}))
    server.post(FIRST, GITHUB_REF="refs/heads/main", GITHUB_EVENT_PATH=str(tmp_path / "event.json"))
    assert server.bodies == [FIRST]


def test_a_saved_preview_is_posted_with_no_project_and_nothing_else_is(server, project):
    project.write("plan.md", FIRST)
    project.write("notes.md", "Something else")
    project.run("comment", "plan.md", environ=server.environ)
    assert (
        "is not the output of" in project.run("comment", "notes.md", environ=server.environ, status=1).stderr
    )
    assert server.bodies == [FIRST]
