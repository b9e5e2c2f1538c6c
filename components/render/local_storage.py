"""The default storage class, from local-path-provisioner's own manifest. Its chart is in no chart repository."""

import yaml

from ..spec.addons import Manifest
from .charts import ON_ANY_LINUX_NODE
from .documents import Document, merge, to_yaml

_VERSION = "v0.0.37"
_HELPER_IMAGE = "docker.io/library/busybox:1.37.0"
IMAGES = (f"docker.io/rancher/local-path-provisioner:{_VERSION}", _HELPER_IMAGE)
MANIFEST = Manifest(
    source=f"https://raw.githubusercontent.com/rancher/local-path-provisioner/{_VERSION}/deploy/local-path-storage.yaml",
    checksum="sha256:9781b39c24f3f651bd6d6e41b561e04e4904bbdb6d4f8c7a6009df3a702dcd65",
)


def adapt(objects: list[Document]) -> list[Document]:
    return [merge(found, _changes(found)) for found in objects]


def _changes(found: Document) -> Document:
    match found["kind"]:
        case "StorageClass":
            return {"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}
        case "Deployment":
            return {"spec": {"template": {"spec": ON_ANY_LINUX_NODE}}}
        case "ConfigMap":
            # As published, the helper's image has no tag, and it cannot make a volume on a tainted node.
            helper = yaml.safe_load(found["data"]["helperPod.yaml"])
            helper["spec"]["containers"][0]["image"] = _HELPER_IMAGE
            helper["spec"]["tolerations"] = [{"operator": "Exists"}]
            return {"data": {"helperPod.yaml": to_yaml(helper)}}
    return {}
