import json

import jsonschema
import pytest
import yaml

from kubehatch.spec.keys import patterns, split_key
from kubehatch.spec.schema import stack_file_schema
from kubehatch.spec.schema_reference import reference
from tests.lab.layout import CHECKOUT


@pytest.fixture(scope="module")
def editor():
    schema = json.loads(json.dumps(stack_file_schema()))
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def file_of(**settings):
    return {"config": {f"kubehatch:{key}": value for key, value in settings.items()}}


def test_the_schema_takes_the_examples(editor):
    for example in (CHECKOUT / "Pulumi.dev.yaml", *CHECKOUT.glob("examples/stacks/*.yaml")):
        editor.validate(yaml.safe_load(example.read_text()))


def test_the_schema_takes_settings_as_people_and_pulumi_write_them(editor):
    pool = {"count": "3", "memory": "4G", "disk": None, "labels": {"a": 1}, "image": "./a.qcow2"}
    secure = {"secure": "v1:x"}
    editor.validate(file_of(controlPlane=pool, protect="true", kubernetesVersion="v1.34.3", ssh=secure))
    editor.validate(file_of(proxy={"url": secure, "noProxy": [secure]}) | {"encryptionsalt": "x"})
    editor.validate({"config": {"other:key": 1}})


@pytest.mark.parametrize(
    "settings",
    [
        {"protec": True},
        {"controlPlane": {"cont": 3}},
        {"controlPlane": {"memory": 4}},
        {"network": {"cni": "weave"}},
        {"kubernetesVersion": 1.3},
    ],
    ids=str,
)
def test_the_schema_marks_a_mistake(editor, settings):
    assert not editor.is_valid(file_of(**settings))


def test_the_reference_is_current_and_has_every_setting():
    text = (CHECKOUT / "docs" / "settings.md").read_text()
    assert text == reference().rstrip() + "\n", "run: kubehatch schema --markdown > docs/settings.md"
    assert not [pattern for pattern in patterns() if f"| `{split_key(pattern)[-1]}" not in text]
