from support.programs import git
from support.walk import VAULT, Request


def branch(scene):
    name = scene.fresh("branch")
    git(scene.yard.checkout(VAULT), "branch", name)
    return {"branch": name}


def mirrored(scene):
    """To a folder, so that nothing is contacted."""
    remote = scene.yard.folder / scene.fresh("mirror")
    git(scene.yard.folder, "init", "--bare", remote)
    scene.yard.shell("set_mirror", vault=VAULT, url=str(remote))
    return {}


SAMPLES = {
    "list_branches": {},
    "preview_merge": branch,
    "merge_branch": branch,
    "delete_branch": branch,
    "set_mirror": {"url": "https://localhost:1/mirror.git"},
    "get_mirror": mirrored,
    "sync_mirror": mirrored,
    "remove_mirror": mirrored,
}

_GIT = f"/git/{VAULT}.git"
REQUESTS = [
    request
    for service, role in (("git-upload-pack", "reader"), ("git-receive-pack", "writer"))
    for request in (
        Request("GET", f"{_GIT}/info/refs?service={service}", role, "basic"),
        Request(
            "POST", f"{_GIT}/{service}", role, "basic", b"0000", {"content-type": f"application/x-{service}-request"}
        ),
    )
]
