from support.programs import need
from support.walk import NOTE, SECRET, Request


def uploaded(scene):
    return {"id": scene.agent("upload_attachment", name=f"{scene.fresh()}.txt", data=SECRET.encode())["id"]}


def source(scene):
    note = scene.note()
    return {"path": note["path"], "baseHash": note["hash"], "takeaways": [{"title": "t", "text": "", "quote": SECRET}]}


def export(scene):
    need("pandoc")
    return {"recipeId": "pandoc-html", "params": {"input": NOTE}}


SAMPLES = {
    "upload_attachment": {"name": "a.txt", "data": "text"},
    "create_upload_link": {},
    "list_attachments": {},
    "read_attachment": {"path": NOTE},
    "download_attachment": uploaded,
    "save_attachment": uploaded,
    "delete_attachment": uploaded,
    "ingest_triage": {"path": NOTE, "decision": "defer"},
    "list_triage": {},
    "ingest_deep": source,
    "list_recipes": {},
    "execute_recipe": export,
}

REQUESTS = [Request(method, "/upload/up_unknown", "nothing") for method in ("GET", "PUT", "POST")]
