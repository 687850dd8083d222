"""What can be known about the deployment files without a container engine."""

import configparser
import json
import os
import re
import subprocess

import kubernetes_validate
import pytest
import yaml

from keepyard.settings import Settings, load_settings
from support.deployment import DEPLOY, compose, image, instructions
from support.programs import ROOT, missing, need

MANIFESTS = sorted(set((DEPLOY / "kubernetes").glob("*.yaml")) - {DEPLOY / "kubernetes" / "kustomization.yaml"})


def is_pinned(name):
    return re.search(r":v?\d+\.\d+", name)


def are_settings(variables):
    names = {name.removeprefix("KEEPYARD_").lower() for name in variables if name.startswith("KEEPYARD_")}
    return names and all(name.removesuffix("_file") in Settings.model_fields for name in names)


def test_compose_needs_no_editing_and_exposes_only_keepyard():
    services = compose()["services"]
    assert set(services) == {"secrets", "keepyard", "postgres", "meilisearch"}
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert published == [("keepyard", "127.0.0.1")]
    assert services["meilisearch"]["environment"]["MEILI_NO_ANALYTICS"] == "true"
    assert are_settings(services["keepyard"]["environment"] | image().variables)
    for service in services.values():
        assert not [name for name in service.get("environment", {}) if re.search("(PASSWORD|KEY|TOKEN)$", name)]


def test_compose_searches_by_meaning_unless_told_not_to_and_keeps_the_models():
    service = compose()["services"]["keepyard"]
    assert (service["build"]["args"]["EXTRAS"], service["environment"]["KEEPYARD_SEMANTIC"]) == ("semantic", "startup")
    home = re.search(r"--home-dir (\S+)", (ROOT / service["build"]["dockerfile"]).read_text())[1]
    assert home in [volume["target"] for volume in service["volumes"]]
    service = compose(KEEPYARD_EXTRAS="", KEEPYARD_SEMANTIC="never")["services"]["keepyard"]
    assert (service["build"]["args"]["EXTRAS"], service["environment"]["KEEPYARD_SEMANTIC"]) == ("", "never")


def test_every_lasting_service_is_pinned_checked_restarted_and_keeps_its_data():
    services = compose("--profile", "tls", KEEPYARD_PUBLIC_URL="https://notes.example.org")["services"]
    del services["secrets"]
    for service in services.values():
        build = service.get("build")
        assert (ROOT / build["dockerfile"]).is_file() if build else is_pinned(service["image"])
        assert service["healthcheck"]["test"] and service["restart"] == "unless-stopped"
        assert any(volume["type"] == "volume" and not volume.get("read_only") for volume in service["volumes"])
    for name in ("caddy", "keepyard"):
        assert services[name]["environment"]["KEEPYARD_PUBLIC_URL"] == "https://notes.example.org"
    meilisearch = services["meilisearch"]
    assert meilisearch["environment"]["MEILI_DB_PATH"].endswith(meilisearch["image"].partition(":")[2])


def test_the_sandbox_override_fits_and_is_not_the_default():
    assert "security_opt" not in compose()["services"]["keepyard"]
    override = ["-f", DEPLOY / "compose.sandbox.yaml"]
    assert "apparmor=unconfined" in compose(*override)["services"]["keepyard"]["security_opt"]
    profile = re.search(r"^profile (\w+)", (DEPLOY / "keepyard.apparmor").read_text(), re.M)[1]
    named = compose(*override, SANDBOX_APPARMOR_PROFILE=profile)
    assert f"apparmor={profile}" in named["services"]["keepyard"]["security_opt"]


def test_the_dockerfile_passes_its_linter():
    linter = ROOT / "tests" / "node_modules" / ".bin" / "dockerfile-utils"
    if not linter.exists():
        missing("dockerfile-utils (npm ci --prefix tests)")
    done = subprocess.run([linter, "lint", "--json", DEPLOY / "Dockerfile"], capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)) == (0, [])


def test_the_workflow_passes_its_linter():
    done = subprocess.run([need("actionlint"), *ROOT.glob(".github/workflows/*")], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_image_is_pinned_not_root_and_built_from_files_that_it_is_sent():
    steps = instructions()
    assert all(is_pinned(rest) for verb, rest in steps if verb == "FROM")
    assert [rest for verb, rest in steps if verb == "USER"] == ["10001:10001"]
    installed = next(rest for _, rest in steps if "apt-get install" in rest).split()
    assert {"git", "pandoc", "weasyprint", "bubblewrap", "tini"} <= set(installed)
    allowed = [line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line.startswith("!")]
    sent = {path for pattern in allowed for path in ROOT.glob(pattern)}
    for verb, rest in steps:
        if verb == "COPY" and "--from" not in rest:
            assert {ROOT / word for word in rest.split()[:-1] if not word.startswith("--")} <= sent


@pytest.mark.parametrize("file", MANIFESTS, ids=lambda file: file.name)
def test_a_manifest_fits_its_schema(file):
    for document in yaml.safe_load_all(file.read_text()):
        kubernetes_validate.validate(document, "1.33", strict=True)


def test_the_replicas_share_the_volume_but_no_cache():
    kustomization = yaml.safe_load((DEPLOY / "kubernetes" / "kustomization.yaml").read_text())
    assert sorted(kustomization["resources"]) == [file.name for file in MANIFESTS]
    variables = dict(line.split("=", 1) for line in kustomization["configMapGenerator"][0]["literals"])
    assert are_settings(variables)
    documents = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes/keepyard.yaml").read_text())}
    pod = documents["Deployment"]["spec"]["template"]["spec"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in pod["containers"][0]["volumeMounts"]}
    assert "persistentVolumeClaim" in mounted[os.path.dirname(variables["KEEPYARD_DATA"])]
    assert "emptyDir" in mounted[os.path.dirname(variables["KEEPYARD_CACHE"])]
    assert documents["PersistentVolumeClaim"]["spec"]["accessModes"] == ["ReadWriteMany"]
    assert pod["enableServiceLinks"] is False


def test_the_systemd_unit_keeps_its_data_where_it_may_write():
    text = (DEPLOY / "keepyard.service").read_text()
    unit = configparser.ConfigParser(strict=False)
    unit.read_string(text)
    variables = dict(re.findall(r"^Environment=(\w+)=(.*)", text, re.M)) | {"KEEPYARD_CONFIG": os.devnull}
    assert str(load_settings(environ=variables).data) == f"/var/lib/{unit['Service']['StateDirectory']}"
    assert unit["Service"]["StateDirectoryMode"] == "0700" and unit["Service"]["User"] != "root"


def test_secrets_are_private_different_and_made_once(tmp_path):
    def made():
        subprocess.run([need("sh"), DEPLOY / "keepyard-secrets", tmp_path], check=True)
        return {file.name: (file.read_text(), file.stat().st_mode & 0o777) for file in tmp_path.iterdir()}

    first = made()
    assert made() == first and len(set(first.values())) == 2
    assert all(re.fullmatch("[0-9a-f]{64}", secret) and mode == 0o600 for secret, mode in first.values())
