"""A Helm repository on loopback, with small charts that Helm itself has packed and indexed."""

import json
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler

from bridge.toolchain import HELM, require
from tests.support.programs import run
from tests.support.web import answering

TEMPLATE = "{apiVersion: v1, kind: ConfigMap, metadata: {name: it}, data: {version: '{{ .Chart.Version }}'}}"


@contextmanager
def chart_repository(folder, *charts):
    """Yields the URL. Each chart is what its Chart.yaml has, at least `name` and `version`."""
    sources = [folder / f"source-{index}" for index in range(len(charts))]
    for source, chart in zip(sources, charts, strict=True):
        (source / "templates").mkdir(parents=True)
        (source / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", **chart}))
        (source / "templates/it.yaml").write_text(TEMPLATE)
    run(require(HELM), "package", *sources, "--destination", folder, env={})
    run(require(HELM), "repo", "index", folder, env={})

    class Files(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

    with answering(Files) as address:
        yield f"http://{address}"
