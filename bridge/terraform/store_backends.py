"""Translate the `state` setting into a Terraform backend block and a Pulumi backend URL."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from bridge.terraform import s3
from bridge.terraform.azblob import Container
from bridge.terraform.store import StateStore, local_folder

_SETTLED_HERE = ("profile", "disableSSL", "disable_https", "use_path_style")
"""Options of an S3 URL that Pulumi gets in another form, which all its releases know."""
_FOR_OTHER_SERVERS = (
    "use_path_style",
    "skip_credentials_validation",
    "skip_requesting_account_id",
    "skip_region_validation",
)
"""An S3-compatible server has no STS, and names its regions as it likes."""


def pulumi_backend(store: StateStore, project_dir: Path, environ: Mapping[str, str]) -> str:
    if store.pulumi_url:
        return store.pulumi_url
    if store.is_local:
        # Pulumi writes a file's metadata in place. Killed then, it could no longer read the file.
        return f"{store.folder(project_dir).as_uri()}?metadata=skip"
    url = urlsplit(store.url)
    if url.scheme != "s3":
        return store.url
    bucket = s3.locate(store.url, store.region, environ)
    query = {name: value for name, value in parse_qsl(url.query) if name not in _SETTLED_HERE}
    query["region"] = bucket.region
    if bucket.endpoint:
        query |= {"endpoint": bucket.endpoint, "s3ForcePathStyle": "true"}
    return url._replace(query=urlencode(query)).geturl()


def terraform_backend(
    store: StateStore, key: str, project_dir: Path, environ: Mapping[str, str]
) -> dict[str, Any]:
    if store.is_local:
        return {"local": {"path": str(local_folder(project_dir, environ) / "terraform" / f"{key}.tfstate")}}
    url = urlsplit(store.url)
    path = f"{url.path}/terraform/{key}".lstrip("/")
    if url.scheme == "gs":
        return {"gcs": {"bucket": url.netloc, "prefix": path}}
    if url.scheme == "azblob":
        return {"azurerm": Container(store.url, environ).backend(f"{path}.tfstate")}
    (region, endpoint), role = s3.locate(store.url, store.region, environ), store.assume_role
    settings = {
        "bucket": url.netloc,
        "key": f"{path}.tfstate",
        "region": region,
        "profile": store.profile,
        "use_lockfile": True,
        "assume_role": role and {"role_arn": role.arn, "external_id": role.external_id},
        "endpoints": endpoint and {"s3": endpoint},
    }
    return {"s3": settings | dict.fromkeys(_FOR_OTHER_SERVERS if endpoint else (), True)}
