"""The settings of a cluster's rollout: health checks, ignored drift and notifications."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bridge.settings import Later, Settings, matching
from stacks.config.references import Template


def _with_a_real_port(address: str) -> str:
    if not 0 < int(address.rpartition(":")[2]) < 2**16:
        raise ValueError("a port is from 1 to 65535")
    return address


Occasion = Literal["pending", "applied", "failed", "drifted"]
HttpUrl = Annotated[str, matching(r"https?://[^\s/]\S*", "an http:// or https:// URL")]
Address = Annotated[str, matching(r"[^\s/]+:\d{1,5}", "HOST:PORT"), AfterValidator(_with_a_real_port)]
DriftPath = Annotated[str, matching(r"\S.*", "MODULE.ADDRESS.ATTRIBUTE, or the start of one")]


class HealthCheck(Settings):
    """What must answer after an apply, before the clusters that depend on this one start."""

    alternatives: ClassVar[tuple[frozenset[str], ...]] = (frozenset({"http", "status"}), frozenset({"tcp"}))

    http: Later[HttpUrl] | None = None
    """A URL to GET."""
    status: int | None = Field(default=None, ge=100, le=599)
    """The status to expect. Default: any from 200 to 399."""
    tcp: Later[Address] | None = None
    """HOST:PORT to connect to."""
    timeout: float = Field(default=120, gt=0)
    """Seconds to keep trying."""

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.http is None) == (self.tcp is None):
            raise ValueError("give either http or tcp")
        if self.status and self.tcp:
            raise ValueError("status is for http")
        return self


class Notification(Settings):
    """Where to post what became of the cluster. Give a URL that is a secret as `${{ secretEnv.NAME }}`."""

    alternatives: ClassVar[tuple[frozenset[str], ...]] = (frozenset({"webhook"}), frozenset({"slack"}))

    webhook: Later[HttpUrl] | None = None
    """A URL that takes JSON."""
    slack: Later[HttpUrl] | None = None
    """A Slack incoming webhook."""
    events: list[Occasion] = ["pending", "applied", "failed", "drifted"]

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if (self.webhook is None) == (self.slack is None):
            raise ValueError("give either webhook or slack")
        url: object = self.webhook or self.slack
        if isinstance(url, Template) and any(each.keys[0] != "secretEnv" for each in url.references):
            raise ValueError("a failed run has no outputs, so its URL can refer only to env and secretEnv")
        return self
