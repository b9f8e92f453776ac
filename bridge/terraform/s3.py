"""Find a state bucket's region and endpoint, and make a client for it.

We look these up ourselves, since tofu would ignore a profile's region, and Pulumi its endpoint.
"""

import json
import threading
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from bridge.errors import BridgeError, did_you_mean

FOUND_VARIABLE = "STACKS_STATE_BUCKET"
"""JSON: a URL and its `Bucket`, so that a plugin need not ask again."""
_ANY_REGION = "us-east-1"

_one_at_a_time = threading.Lock()


class Bucket(NamedTuple):
    region: str
    endpoint: str | None


class Profile(NamedTuple):
    """What AWS's own configuration says, in the environment and in ~/.aws/config."""

    name: str | None
    settings: Mapping[str, Any]
    region: str | None
    endpoints: Mapping[str, str | None]
    """Those of s3 and kms that are not AWS's own."""


def profile_of(url: str, environ: Mapping[str, str]) -> Profile:
    named = dict(parse_qsl(urlsplit(url).query)).get("profile")
    with _one_at_a_time:
        return _profile(named, frozenset(each for each in environ.items() if each[0].startswith("AWS_")))


def locate(url: str, region: str | None, environ: Mapping[str, str]) -> Bucket:
    found_for, *found = json.loads(environ.get(FOUND_VARIABLE, "[null]"))
    if found_for == url:
        return Bucket(*found)
    parts, profile = urlsplit(url), profile_of(url, environ)
    query = dict(parse_qsl(parts.query))
    endpoint = query.get("endpoint") or profile.endpoints["s3"]
    if endpoint and "://" not in endpoint:  # As Pulumi's manual writes it.
        plain = "true" in (query.get("disableSSL"), query.get("disable_https"))
        endpoint = f"{'http' if plain else 'https'}://{endpoint}"
    with _one_at_a_time:
        region = region or query.get("region") or _ask(parts.netloc, endpoint, profile.region or _ANY_REGION)
    return Bucket(region, endpoint)


@cache
def client(profile: str | None, bucket: Bucket, role: tuple[str, str | None] | None) -> Any:
    from botocore import credentials  # Slow to import.
    from botocore.config import Config
    from botocore.exceptions import NoCredentialsError
    from botocore.session import Session

    session = Session(profile=profile)
    session.set_config_variable("region", bucket.region)
    config = Config(connect_timeout=10, retries={"mode": "standard"})
    if bucket.endpoint:  # Not every other server knows S3's newer checksums.
        config = config.merge(
            Config(s3={"addressing_style": "path"}, request_checksum_calculation="when_required")
        )
    if role:
        if (own := session.get_credentials()) is None:
            raise NoCredentialsError()
        extra = {"RoleSessionName": "stacks", **({"ExternalId": role[1]} if role[1] else {})}
        fetcher = credentials.AssumeRoleCredentialFetcher(session.create_client, own, role[0], extra)
        session = Session(profile=profile)
        # Renewed as they end: a cluster's creation can outlast them.
        session._credentials = credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "role")
    session.register_component("data_loader", descriptions())
    return session.create_client("s3", bucket.region, endpoint_url=bucket.endpoint, config=config)


@cache
def descriptions() -> Any:
    """Botocore's loader, with what a client of S3 needs. Parsing that is most of the cost of one."""
    from botocore.loaders import create_loader  # Slow to import.

    loader = create_loader()
    loader.load_data_with_path("endpoints")
    for kind in ("service-2", "endpoint-rule-set-1"):
        loader.load_service_model("s3", kind, api_version=None)
    return loader


@cache
def _profile(named: str | None, variables: frozenset[tuple[str, str]]) -> Profile:
    from botocore.configprovider import ConfiguredEndpointProvider  # Slow to import.
    from botocore.exceptions import ConfigParseError
    from botocore.session import Session

    environ, session = dict(variables), Session()
    session.set_config_variable("config_file", environ.get("AWS_CONFIG_FILE", "~/.aws/config"))
    session.set_config_variable(
        "credentials_file", environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")
    )
    try:
        config = session.full_config
    except ConfigParseError as error:
        raise BridgeError(f"{error}.") from None
    name = named or environ.get("AWS_PROFILE") or environ.get("AWS_DEFAULT_PROFILE")
    if name and name not in config["profiles"] and (named or "AWS_ACCESS_KEY_ID" not in environ):
        raise BridgeError(f'there is no AWS profile "{name}".{did_you_mean(name, config["profiles"])}')
    settings = config["profiles"].get(name or "default", {})
    region = environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION") or settings.get("region")
    endpoints = {
        service: ConfiguredEndpointProvider(config, settings, service, environ).provide()
        for service in ("s3", "kms")
    }
    return Profile(name, settings, region, endpoints)


@cache
def _ask(bucket: str, endpoint: str | None, usual: str) -> str:
    """S3 tells a bucket's region even when it refuses the request, so this needs no credentials."""
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    config = Config(
        signature_version=UNSIGNED,
        connect_timeout=10,
        retries={"max_attempts": 2},
        s3={"addressing_style": "path"} if endpoint else {},
    )
    try:
        session = Session({"profile": (None, None, None, None)})
        reply = session.create_client("s3", usual, endpoint_url=endpoint, config=config).head_bucket(
            Bucket=bucket
        )
    except ClientError as error:
        reply = error.response
    except (BotoCoreError, ValueError) as error:
        raise BridgeError(f"cannot ask for the region of the bucket {bucket}: {error}") from None
    return str(reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region") or usual)
