import os
import subprocess
import sys
from pathlib import Path

from keepyard.access import outbound
from keepyard.db import tokens

# The vault is fixed, so that requests get past the 404 for a random name. What would end the run's own access is
# aimed at a spare vault or user.
CONFIG = """
[parameters]
"path.owner" = "alice"
"path.name" = "personal"

[[operations]]
include-operation-id-regex = "^(rename|transfer|archive)_vault$|grant$"
parameters = { "path.owner" = "alice", "path.name" = "spare" }

[[operations]]
include-operation-id-regex = "^update_user$"
parameters = { "path.name" = "bob" }
"""


def test_no_request_that_the_openapi_document_suggests_is_a_server_error(yard, monkeypatch):
    """For a longer search, which also tries each argument's edge cases, set EXAMPLES."""
    # A host that the fuzzer makes up for a mirror or a webhook is then refused as private, and never contacted.
    monkeypatch.setattr(outbound, "system_resolver", lambda *_: ["127.0.0.1"])
    yard.configure(rate_limit=0)
    yard.user("alice", admin=True)
    yard.user("bob")
    person, server = yard.human(), yard.serve()
    person.put("a.md", "# A\n[[b]]\n")
    person("create_vault", name="alice/spare")
    # The fuzzer learns ids from replies, its own token's among them.
    own, revoke = person.context.caller.token.id, tokens.revoke
    monkeypatch.setattr(
        tokens, "revoke", lambda on, token, at, by: [] if token == own else revoke(on, token, at, by=by)
    )
    (yard.folder / "schemathesis.toml").write_text(CONFIG)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/v1/openapi.json"]
    command += ["--url", server.url, "--header", f"Authorization: Bearer {person.secret}", "--seed", "1"]
    command += ["--checks", "not_a_server_error,response_schema_conformance"]
    command += ["--phases", "coverage,fuzzing" if "EXAMPLES" in os.environ else "fuzzing"]
    command += ["--max-examples", os.environ.get("EXAMPLES", "3")]
    command += ["--suppress-health-check", "all", "--request-timeout", "60", "--no-color", "--warnings", "off"]
    done = subprocess.run(command, cwd=yard.folder, capture_output=True, text=True)
    print(done.stdout[-20_000:], done.stderr)
    assert done.returncode == 0 and " passed" in done.stdout
    assert person("write_note", path="still allowed.md", content="")["commit"]
