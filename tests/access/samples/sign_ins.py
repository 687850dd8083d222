from keepyard.db import passkeys
from keepyard.db.schema import new_id
from keepyard.operations.admin.sessions import Visitor, start_session
from support.oauth import PASSWORD


def passkey(scene):
    context, identifier = scene.owner.context, new_id("key")
    stored = passkeys.Passkey(identifier, context.user.id, "Phone", "localhost", identifier, "", 0, context.now())
    with context.database.write() as connection:
        passkeys.add(connection, stored)
    return {"id": identifier}


def session(scene):
    start_session(Visitor(scene.yard.services, "req_0", ""), scene.owner.context.user, "password")
    return {"id": scene.owner.items("list_sessions")[0]["id"]}


SAMPLES = {
    "list_passkeys": {},
    "rename_passkey": lambda scene: passkey(scene) | {"name": "Laptop"},
    "remove_passkey": lambda scene: passkey(scene) | {"password": PASSWORD},
    "list_sessions": {},
    "revoke_session": session,
    "end_sign_ins": {},
}
