def vault(scene):
    return {"vault": scene.owner("create_vault", name=f"alice/{scene.fresh()}")["name"]}


def deleted(scene):
    return {"id": scene.owner("delete_vault", **vault(scene))["id"]}


SAMPLES = {
    "delete_vault": vault,
    "list_deleted_vaults": {},
    "restore_vault": deleted,
    "erase_vault": deleted,
}
