from support.walk import SECRET


def box(scene):
    path = f"drafts/{scene.fresh()}.md"
    written = scene.agent("write_note", path=path, content=f"- [ ] {SECRET}")
    return {"path": path, "baseHash": written["hash"], "commit": written["commit"], "offset": 3, "checked": True}


def captured(scene):
    path = f"inbox/{scene.fresh()}.md"
    return {"path": path, "baseHash": scene.agent("write_note", path=path, content=SECRET)["hash"]}


SAMPLES = {
    "tick_box": box,
    "file_as_task": captured,
    "file_as_note": lambda scene: captured(scene) | {"to": f"drafts/{scene.fresh()}.md"},
    "edit_task": lambda scene: {"path": scene.agent("write_task", title=SECRET)["path"], "status": "done"},
    "list_readers": {},
}
