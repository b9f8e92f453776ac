# One image for the controller and its Jobs. Both run as 65532, with a read-only root file system.
FROM python:3.12-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/stacks/venv \
    && /opt/stacks/venv/bin/pip install --no-cache-dir --constraint requirements-dev.lock ".[operator]" \
    && /opt/stacks/venv/bin/python -P -m stacks.operator.image

FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --no-create-home --home-dir /tmp stacks
COPY --from=build /opt/stacks /opt/stacks
# USER is for Pulumi, where the platform picks a user id that has no name.
ENV PATH=/opt/stacks/venv/bin:/opt/stacks/bin:$PATH USER=stacks PYTHONUNBUFFERED=1
USER 65532
ENTRYPOINT ["stacks"]
