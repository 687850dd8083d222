import os
import subprocess
import sys
from pathlib import Path


def test_no_request_that_the_openapi_document_suggests_is_a_server_error(yard):
    """For a longer search, set EXAMPLES. The vault is fixed, so that requests get past the 404 for a random name."""
    yard.configure(rate_limit=0)
    yard.user("alice", admin=True)
    person, server = yard.human(), yard.serve()
    person.put("a.md", "# A\n[[b]]\n")
    (yard.folder / "schemathesis.toml").write_text('[parameters]\n"path.owner" = "alice"\n"path.name" = "personal"\n')
    # These would end the run's own access, or have the server contact a host that the fuzzer made up.
    spared = "^(rename|transfer|archive)_vault|^revoke_(token|grant)|^grant$|^update_user|mirror|webhook|vault_settings"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/v1/openapi.json"]
    command += ["--url", server.url, "--header", f"Authorization: Bearer {person.secret}", "--seed", "1"]
    command += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "fuzzing"]
    command += ["--max-examples", os.environ.get("EXAMPLES", "3"), "--exclude-operation-id-regex", spared]
    command += ["--suppress-health-check", "all", "--request-timeout", "60", "--no-color", "--warnings", "off"]
    done = subprocess.run(command, cwd=yard.folder, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout[-20_000:] + done.stderr
