from support.walk import Request


def vault(scene):
    return {"vault": scene.owner("create_vault", name=f"alice/{scene.fresh()}")["name"]}


def deleted(scene):
    return {"id": scene.owner("delete_vault", **vault(scene))["id"]}


def user(scene):
    name = scene.yard.shell("add_user", name=scene.fresh())["name"]
    return {"user": name, "confirm": name}


SHELL_ONLY = ["restore_user"]
SAMPLES = {
    "export_account": {},
    "preview_user_deletion": {"user": "alice"},
    "delete_user": user,
    "restore_user": lambda scene: {"user": scene.owner("delete_user", **user(scene))["name"]},
    "delete_team": lambda scene: {"team": scene.yard.shell("add_team", name=scene.fresh())["name"]},
    "delete_vault": vault,
    "list_deleted_vaults": {},
    "restore_vault": deleted,
    "erase_vault": deleted,
}
REQUESTS = [Request("GET", "/goodbye", "nothing")]
