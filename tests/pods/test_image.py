"""A Job whose cache is on a volume finds there what the Jobs of other images left."""

import shutil

from bridge.toolchain import FLUX
from stacks.operator.image import link_into_cache


def test_the_links_to_a_former_images_programs_go(tmp_path, monkeypatch):
    monkeypatch.setenv("STACKS_CACHE_DIR", str(tmp_path / "cache"))
    image = tmp_path / "image"
    for name in (FLUX.package.prefix.name, "flux-0.1.0"):
        (image / name).mkdir(parents=True)
        (image / name / ".complete").touch()
    link_into_cache(image)
    shutil.rmtree(image / "flux-0.1.0")

    link_into_cache(image)
    assert FLUX.package.installed
    assert list((tmp_path / "cache/tools").iterdir()) == [FLUX.package.prefix]
