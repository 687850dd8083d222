from support.walk import NOTE, SECRET, VAULT


def existing(scene):
    note = scene.note()
    return {"path": note["path"], "baseHash": note["hash"]}


def deleted(scene):
    note = existing(scene)
    scene.agent("delete_note", **note)
    return {"path": note["path"]}


def folder(scene):
    name = f"drafts/{scene.fresh()}"
    scene.agent("write_note", path=f"{name}/a.md", content=SECRET)
    return {"path": name, "to": f"{name}-moved"}


def token(scene):
    label = scene.fresh()
    writer = scene.yard.agent("alice", vaults=[VAULT], label=label)
    writer("write_note", path=f"drafts/{label}.md", content=SECRET)
    return {"token": label}


SAMPLES = {
    "edit_note": lambda scene: {"path": scene.note()["path"], "op": "append", "text": "more"},
    "move_note": lambda scene: existing(scene) | {"to": f"drafts/{scene.fresh()}.md"},
    "move_folder": folder,
    "apply_batch": lambda scene: {"changes": [{"op": "write", "path": f"drafts/{scene.fresh()}.md", "content": "x"}]},
    "history": {"diff": True},
    "get_commit": lambda scene: {"commit": scene.note()["commit"]},
    "undo": lambda scene: {"commit": scene.note()["commit"]},
    "preview_undo_token": token,
    "undo_token": token,
    "list_deleted": {},
    "restore_note": deleted,
    "list_files": {},
    "read_file": {"path": NOTE},
    "write_file": lambda scene: {"path": f"drafts/{scene.fresh()}.txt", "data": SECRET},
    "delete_file": existing,
    "export_vault": {},
    "write_task": lambda scene: {"id": scene.fresh(), "title": SECRET},
    "get_brief": {},
    "write_brief": {},
}
