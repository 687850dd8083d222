"""A deleted vault or memory store leaves no text on any machine."""

import pytest

from keepyard.operations.admin.vault_removal import remove_vault
from support.docket import decide, record, texts
from support.programs import eventually
from support.purging import SECRET, holding
from support.stores import MemoryStore


@pytest.mark.parametrize("replica_is_up", [True, False])
@pytest.mark.parametrize("kind", ["store", "vault"])
def test_another_replica_drops_its_indexes(yard, kind, replica_is_up):
    admin, theirs = yard.human(), yard.folder / "their-cache"
    admin.put("kept.md", "Kept.")
    if kind == "store":
        store = MemoryStore(admin, files={"/a.md": SECRET})
        name = store.vault
    else:
        name = admin("create_vault", name="alice/doomed")["name"]
        admin.put("a.md", SECRET, vault=name)
    yard.configure(cache=theirs)
    for vault in (name, "alice/personal"):
        admin("search", vault=vault, query=SECRET)
        admin("history", vault=vault)
    settings, vault_id, kept = dict(yard.variables), yard.storage(name).id, yard.storage().id
    assert holding(theirs)
    if replica_is_up:
        assert yard.serve().http(admin).get(f"/api/v1/vaults/{name}/notes/a.md").status_code == 200

    yard.configure(cache=yard.folder / "our-cache")
    store("delete_memory_store") if kind == "store" else remove_vault(admin.context, admin.context.access(name).record)
    if not replica_is_up:
        yard.variables = settings
        yard.serve()
    eventually(lambda: not list(theirs.glob(f"*/{vault_id}*")))
    assert holding(theirs) == [] and list(theirs.glob(f"index/{kept}*"))


def test_its_docket_goes_with_it_and_every_other_stays_append_only(db_yard):
    admin = db_yard.human()
    store = MemoryStore(admin, files={"/a.md": "A fact."})
    for vault, text in (("alice/personal", "Kept."), (store.vault, SECRET)):
        seen = [record(admin, text, vault=vault)]
        first = decide(admin, seen, text, vault=vault)
        decide(admin, seen, text, vault=vault, supersedes=first["id"])
    store("delete_memory_store")
    assert texts(admin, vault="alice/personal") == ["Kept."] and holding(db_yard.data) == []
    for table, kept in (("observations", 1), ("adjudications", 2), ("adjudicated", 2)):
        assert len(db_yard.sql(f"SELECT * FROM {table}")) == kept
        with pytest.raises(Exception) as raised:
            db_yard.sql(f"DELETE FROM {table}")
        assert "append-only" in f"{raised.value} {raised.value.__cause__}"
