from stacks.manifests.files import Checkout
from tests.support.programs import commit, git

URL = "https://git.example.com/platform.git"


def test_a_synced_commit_that_lacks_this_ones_changes_to_the_app(project):
    project.write("apps/shop/a.yaml", "first")
    synced = commit(project.path)
    git(project.path, "remote", "add", "origin", "git@git.example.com:platform.git")
    project.write("apps/shop/a.yaml", "second")
    head = commit(project.path)
    unpushed = Checkout(project.path).unpushed

    assert "lacks this commit's changes to apps/shop" in unpushed(URL, "apps/shop", synced)
    assert unpushed(URL, "apps/shop", head) is None
    assert unpushed(URL, "apps/other", synced) is None
    assert unpushed("https://git.example.com/other.git", "apps/shop", synced) is None


def test_what_git_ignores_is_no_part_of_a_chart(project):
    for name, text in {".gitignore": "*.dec.yaml", "shop/a.yaml": "", "shop/keys.dec.yaml": ""}.items():
        project.write(name, text)
    commit(project.path)
    project.write("shop/new.yaml", "")

    assert list(Checkout(project.path).read(project.path / "shop")) == ["a.yaml", "new.yaml"]
