"""Charts and manifests, from the project's folder and from a mirror."""

import hashlib

import pytest

from kubehatch.operations.addon_files import downloads, gather
from kubehatch.operations.supply import Supply
from kubehatch.render.documents import to_yaml
from kubehatch.render.manifests import identity, objects_in
from kubehatch.spec import SettingsError
from kubehatch.transport import pack
from tests.unit.plans import plan
from tests.unit.web import serving

NOTE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: note}\n"
FROM_REPOSITORY = {"repository": "https://charts.example/stable", "source": "web", "version": "1.10.0"}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    entry = {
        "version": "v1.10.0",
        "urls": ["https://files.example/w.tgz"],
        "digest": hashlib.sha256(b"web").hexdigest(),
    }
    with serving() as server:
        server.pages["/charts.example/stable/index.yaml"] = to_yaml({"entries": {"web": [entry]}}).encode()
        server.pages["/files.example/w.tgz"] = b"web"
        yield server


@pytest.fixture
def files(tmp_path, mirror):
    def of(**addons):
        planned = plan(addons=addons, mirrors={"files": mirror.url})
        return gather(planned, Supply(planned), tmp_path)

    return of


def refusal(files, **addons):
    with pytest.raises(SettingsError) as raised:
        files(**addons)
    return str(raised.value)


def test_a_repositorys_index_and_archive_both_come_through_the_mirror(files):
    assert files(charts={"web": FROM_REPOSITORY}).charts["web"].path.read_bytes() == b"web"


def test_an_archive_that_differs_from_its_index_is_refused(files, mirror):
    mirror.pages["/files.example/w.tgz"] = b"other"
    assert refusal(files, charts={"web": FROM_REPOSITORY}).startswith("addons.charts.web: wrong checksum")


def test_every_missing_thing_is_reported_at_once(files):
    charts = {"web": FROM_REPOSITORY | {"version": "1.1.0"}, "db": "bitnami/postgresql"}
    lines = sorted(refusal(files, metricsServer=True, charts=charts, manifests={"a": "./a.yaml"}).splitlines())
    causes = ["Chart.yaml", "404", "has no web 1.1.0; it has 1.10.0", "no file or folder ./a.yaml"]
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 4


def test_an_edit_anywhere_in_a_charts_folder_changes_its_digest(files, tmp_path):
    (tmp_path / "web" / "templates").mkdir(parents=True)
    (tmp_path / "web" / "Chart.yaml").touch()
    before = files(charts={"web": "./web"}).charts["web"].digest
    (tmp_path / "web" / "templates" / "a.yaml").touch()
    assert files(charts={"web": "./web"}).charts["web"].digest != before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing\n", "holds no object"),
        ("kind: Pod\n", "document 1 needs an apiVersion"),
        (f"{NOTE}data: [hunter2\n", "line 5"),
        (f"{NOTE}---\n{NOTE.replace('note}', 'note, namespace: default}')}", "has ConfigMap/note, which"),
    ],
)
def test_a_bad_manifest_is_refused_and_not_quoted(files, tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    assert cause in (message := refusal(files, manifests={"a": "./a.yaml"}))
    assert "hunter2" not in message


def test_a_folder_gives_its_yaml_and_json_files_and_the_items_of_lists(files, tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / "README.md").write_text("Not: [YAML")
    (folder / "a.yml").write_bytes(f"\ufeff---\n{NOTE}---\n".replace("\n", "\r\n").encode())
    item = '{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a", "namespace": "b"}}'
    (folder / "b.json").write_text(f'{{\n\t"kind": "List",\n\t"items": [{item}]\n}}')
    assert [*map(identity, files(manifests={"app": "./app"}).manifests)] == ["ConfigMap/note", "Deployment.apps/b/a"]


def test_plain_values_are_read_as_kubectl_reads_them():
    (found,) = objects_in(f"{NOTE}data: {{9000: 2027-01-05, a: 12:30, b: =, c: 1e3, d: 0644, e: 0o644, f: 1.2.3}}")
    assert found["data"] == {"9000": "2027-01-05", "a": "12:30", "b": "=", "c": 1e3, "d": 420, "e": 420, "f": "1.2.3"}


def test_a_pack_alone_gives_the_charts_that_were_listed_for_it(mirror, tmp_path):
    settings = {"addons": {"charts": {"web": FROM_REPOSITORY}}, "mirrors": {"files": mirror.url}}
    supply = Supply(planned := plan(settings))
    for file in downloads(planned, supply).items():
        supply.file(*file)
    pack.write(tmp_path / "site.pack", supply.served)
    mirror.pages.clear()
    planned = plan(settings, downloads={"pack": str(tmp_path / "site.pack")})
    assert gather(planned, Supply(planned)).charts["web"].path.read_bytes() == b"web"
