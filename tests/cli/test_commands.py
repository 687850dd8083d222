import json
import re
import subprocess
import sys
import zipfile

import pytest

from keepyard.errors import Invalid
from keepyard.settings import load_settings
from support.programs import ROOT


def test_the_first_start_prints_a_working_snippet_once(yard):
    first = yard.serve_process()
    snippet = json.loads(re.search(r"^\{.*^\}", first.output, re.M | re.S)[0])["mcpServers"]["keepyard"]
    token = snippet["headers"]["Authorization"].removeprefix("Bearer ")
    assert snippet["url"] == f"{first.url}/mcp/admin"
    first.tool(token, "write_note", path="a.md", content="one")
    busy = yard.cli("serve", "--port", first.url.rpartition(":")[2], check=False)
    assert busy.returncode == 1 and "--port" in busy.stderr
    first.stop()
    second = yard.serve_process()
    assert "ky_" not in second.output
    assert second.tool(token, "read_note", path="a.md")["content"] == "one"


def test_the_commands_set_up_a_shared_vault_from_nothing(yard):
    yard.cli("user", "add", "Alice", "--admin", "--password-stdin", stdin="correct horse\n")
    yard.user("bob")
    assert "with 1 note." in yard.cli("vault", "create", "alice/work", "--from", yard.folder_of({"a.md": "one"})).stderr
    yard.cli("vault", "grant", "alice/work", "bob", "reader")
    token = yard.cli("token", "create", "bob", "--vault", "alice/work", "--label", "desk").stdout
    assert re.fullmatch(r"ky_\S+\n", token)
    server = yard.serve()
    assert server.tool(token.strip(), "list_notes") == ["a.md"]
    assert yard.cli("vault", "path", "alice/work").stdout == f"{yard.checkout('alice/work')}\n"
    assert "alice/work" in yard.cli("vault", "list").stdout
    [listed] = json.loads(yard.cli("token", "list", "--json").stdout)
    assert (listed["label"], listed["vaults"]) == ("desk", ["alice/work"]) and token.strip() not in str(listed)
    yard.cli("token", "revoke", listed["id"])
    assert server.http(token.strip()).get("/api/v1/vaults").status_code == 401
    refused = yard.cli("user", "add", "bob", check=False)
    assert (refused.returncode, refused.stderr) == (1, "Error: The name bob is taken. Choose another.\n")


def test_flags_outrank_variables_which_outrank_the_file(tmp_path):
    (tmp_path / "config.toml").write_text(
        'port = 1\nworkers = 2\nhost = "a"\nmax_note_size = "1 MiB"\n', encoding="utf-8-sig"
    )
    (tmp_path / "url").write_text("postgresql://db/x\n")
    variables = {"KEEPYARD_CONFIG": str(tmp_path / "config.toml"), "KEEPYARD_PORT": "3", "KEEPYARD_HOST": "b"}
    settings = load_settings(
        {"host": "c", "port": None}, environ=variables | {"KEEPYARD_DATABASE_URL_FILE": str(tmp_path / "url")}
    )
    assert (settings.workers, settings.port, settings.host, settings.max_note_size) == (2, 3, "c", 1 << 20)
    assert settings.database_url.get_secret_value() == "postgresql://db/x"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prot: 1", "Did you mean port"),
        ("port: many", "KEEPYARD_PORT"),
        ("public_url: x.org", "https://"),
        ("[", "malformed"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, words):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(Invalid, match=words):
        load_settings(config=tmp_path / "config.yaml", environ={})


def test_the_wheel_migrates_and_serves_away_from_the_checkout(yard, wheel):
    zipfile.ZipFile(wheel).extractall(yard.folder / "site")
    yard.variables["PYTHONPATH"] = str(yard.folder / "site")
    where = "from keepyard.db.migrate import migrations_folder; print(migrations_folder())"
    found = subprocess.check_output([sys.executable, "-c", where], env=yard.environment, text=True)
    assert str(ROOT) not in found
    assert yard.serve_process().http().get("/api/v1/docs").status_code == 200
