"""S3 and KMS with the logins that teams have, and the move from a passphrase to KMS."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from hashlib import sha1
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from bridge.providers import mirror
from bridge.terraform.store import StateStore
from bridge.terraform.store_backends import pulumi_backend, terraform_backend
from tests.support.paths import ROOT
from tests.support.project import Project
from tests.support.web import answering

pytestmark = pytest.mark.slow

ACCOUNT, REGION = "444444444444", "eu-west-1"
KEYS = {"Version": 1, "AccessKeyId": ACCOUNT, "SecretAccessKey": "sandbox"}
MODULE = 'variable "note" {}\nresource "terraform_data" "this" { input = var.note }'


@pytest.fixture(scope="module")
def key(emulator):
    kms = emulator.client("kms", REGION, ACCOUNT)
    kms.create_alias(AliasName="alias/state", TargetKeyId=kms.create_key()["KeyMetadata"]["KeyId"])
    return "awskms://alias/state"


@pytest.fixture
def bucket(emulator, tmp_path):
    name = f"state-{sha1(bytes(tmp_path)).hexdigest()[:8]}"
    where = {"LocationConstraint": REGION}
    emulator.client("s3", REGION, ACCOUNT).create_bucket(Bucket=name, CreateBucketConfiguration=where)
    return name


def checkout(folder, emulator, profile, state, **environ):
    """With no AWS credentials or region but those of the profile `team`."""
    url = emulator.sandbox.aws_url
    made = Project(folder, {"NOTE": "hidden-text", "AWS_PROFILE": "team", "AWS_ENDPOINT_URL": url, **environ})
    config = made.write("aws-config", f"[profile team]\nregion = {REGION}\n{profile}\n")
    made.environ |= {"AWS_CONFIG_FILE": str(config), "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    made.environ |= {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}  # The emulator refuses to go further.
    made.write("m/main.tf", MODULE)
    made.configure(
        {"dev": {"modules": {"m": {"source": "./m", "vars": {"note": "${{ secretEnv.NOTE }}"}}}}}, state=state
    )
    return made


def recorded_provider(text):
    assert b"hidden-text" not in text
    provider = json.loads(text)["checkpoint"]["latest"]["secrets_providers"]
    return provider["state"].get("url", provider["type"]).partition("?")[0]


def in_bucket(emulator, bucket):
    s3 = emulator.client("s3", REGION, ACCOUNT)
    return s3.get_object(Bucket=bucket, Key=".pulumi/stacks/test/dev.json")["Body"].read()


class SingleSignOn(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["x-amz-sso_bearer_token"] != "signed-in":
            return self.send_error(401)
        keys = {"accessKeyId": ACCOUNT, "secretAccessKey": "sandbox", "sessionToken": "session"}
        expiration = int((datetime.now(UTC) + timedelta(hours=1)).timestamp() * 1000)
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps({"roleCredentials": {**keys, "expiration": expiration}}).encode())


@pytest.fixture(
    params=[
        "credential_process",
        *(pytest.param(each, marks=pytest.mark.long) for each in ("sso", "profile in the URL")),
    ]
)
def login(request, tmp_path):
    """A profile's settings, the rest of the state's URL, and the environment."""
    keys = f"aws_access_key_id = {ACCOUNT}\naws_secret_access_key = sandbox"
    if request.param == "credential_process":
        (tmp_path / "keys").write_text(json.dumps(KEYS))
        yield f"credential_process = cat {tmp_path / 'keys'}", "", {}
    elif request.param == "profile in the URL":
        yield keys, "?profile=team", {"AWS_ACCESS_KEY_ID": "1" * 12, "AWS_SECRET_ACCESS_KEY": "sandbox"}
    else:
        cache = tmp_path / "home/.aws/sso/cache" / f"{sha1(b'acme').hexdigest()}.json"
        cache.parent.mkdir(parents=True)
        cache.write_text(json.dumps({"accessToken": "signed-in", "expiresAt": "2099-01-01T00:00:00Z"}))
        session = f"[sso-session acme]\nsso_region = {REGION}\nsso_start_url = https://acme.invalid/start"
        profile = f"sso_session = acme\nsso_account_id = {ACCOUNT}\nsso_role_name = admin\n{session}"
        with answering(SingleSignOn) as address:
            environ = {"HOME": str(tmp_path / "home"), "AWS_ENDPOINT_URL_SSO": f"http://{address}"}
            yield (
                profile,
                "",
                environ | {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))},
            )


@pytest.mark.thorough
def test_a_profile_alone_reaches_s3_and_kms_and_a_stray_passphrase_is_not_used(
    tmp_path, emulator, key, bucket, login
):
    profile, query, environ = login
    state = {"url": f"s3://{bucket}{query}", "secretsProvider": key}

    checkout(tmp_path / "first", emulator, profile, state, PULUMI_CONFIG_PASSPHRASE="stray", **environ).run(
        "up"
    )

    assert recorded_provider(in_bucket(emulator, bucket)) == key
    checkout(tmp_path / "second", emulator, profile, state, **environ).run("destroy", "--yes")
    assert recorded_provider(in_bucket(emulator, bucket)) == key


def test_a_stack_of_the_first_release_moves_from_its_passphrase_to_kms(tmp_path, emulator, key):
    profile = f"aws_access_key_id = {ACCOUNT}\naws_secret_access_key = sandbox"
    project = checkout(tmp_path, emulator, profile, None)
    shutil.copytree(ROOT / "tests/compat/1/project", tmp_path, dirs_exist_ok=True)
    settings, checkpoint = tmp_path / "stacks.yaml", tmp_path / "state/.pulumi/stacks/compat/dev.json"
    text = settings.read_text()
    settings.write_text(
        text.replace("state: file://state", f"state: {{url: 'file://state', secretsProvider: '{key}'}}")
    )
    mirror(["random"])
    passphrase = {"PULUMI_CONFIG_PASSPHRASE": "compat"}

    assert "One `up` with it moves them" in project.run("up", status=1).stderr
    assert f"`up` will encrypt its secrets with {key}" in project.run("preview", environ=passphrase).stderr
    held = {"pid": 1, "username": "ci", "hostname": "elsewhere", "timestamp": "2026-01-01T00:00:00Z"}
    lock = project.write("state/.pulumi/locks/organization/compat/dev/a.json", json.dumps(held))
    assert "encrypting" not in project.run("up", environ=passphrase, status=1).stderr
    lock.unlink()
    assert recorded_provider(checkpoint.read_bytes()) == "passphrase"
    assert project.run("up", "--json", environ=passphrase).cluster()["status"] == "unchanged"

    assert recorded_provider(checkpoint.read_bytes()) == key
    shutil.rmtree(tmp_path / ".stacks")
    assert project.run("up", "--refresh", "--json").cluster()["status"] == "unchanged"


def test_a_missing_state_folder_is_made_under_kms_too(tmp_path, emulator, key):
    profile = f"aws_access_key_id = {ACCOUNT}\naws_secret_access_key = sandbox"
    checkout(tmp_path, emulator, profile, {"url": "file://not/there", "secretsProvider": key}).run("up")

    assert recorded_provider((tmp_path / "not/there/.pulumi/stacks/test/dev.json").read_bytes()) == key
    assert not (tmp_path / "not/there/passphrase").exists()


def test_the_buckets_own_region_beats_the_profiles(tmp_path):
    class Forbidding(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(403)
            self.send_header("x-amz-bucket-region", "ap-south-1")
            self.end_headers()

    store = StateStore(url="s3://elsewhere/platform")
    with answering(Forbidding) as address:
        (tmp_path / "config").write_text(f"[default]\nregion = {REGION}\nendpoint_url = http://{address}")
        environ = {"AWS_CONFIG_FILE": str(tmp_path / "config")}
        assert terraform_backend(store, "k", tmp_path, environ)["s3"]["region"] == "ap-south-1"
        assert "region=ap-south-1" in pulumi_backend(store, tmp_path, environ)


@pytest.mark.parametrize(
    ("state", "environ", "said"),
    [
        ({"secretsProvider": "alias/state"}, {}, "Give a URL, such as awskms://"),
        ({"secretsProvider": "awskms://alias/typo"}, {}, "alias/typo"),
        ({"url": "s3://no-such-bucket"}, {}, "cannot read s3://no-such-bucket/"),
        ({}, {"AWS_PROFILE": "taem"}, 'no AWS profile "taem". Did you mean "team"'),
    ],
)
@pytest.mark.long
def test_doctor_names_a_mistake(tmp_path, emulator, key, bucket, state, environ, said):
    profile = f"aws_access_key_id = {ACCOUNT}\naws_secret_access_key = sandbox"
    settings = {"url": f"s3://{bucket}", "secretsProvider": key, **state}
    assert said in checkout(tmp_path, emulator, profile, settings, **environ).run("doctor", status=1).stdout
