"""A cluster and an application on it, from one `pulumi up`."""

import pulumi
import pulumi_kubernetes as kubernetes

from kubehatch import Cluster, settings_from_config

PORT = 30080

# `Cluster("cluster", ClusterSpec(...))` works too. With the settings in the stack file, `kubehatch plan` sees them.
spec, secret_keys = settings_from_config()
cluster = Cluster("cluster", spec, secret_keys=secret_keys)

# The kubeconfig is known only once the cluster works. The identity keeps a renewed one from replacing the app.
provider = kubernetes.Provider(
    "cluster", kubeconfig=cluster.kubeconfig, cluster_identifier=cluster.outputs["discoveryHash"]
)
on_cluster = pulumi.ResourceOptions(provider=provider)

labels = {"app": "hello"}
container = {
    "name": "hello",
    "image": pulumi.Config("app").get("image") or "docker.io/library/busybox:1.37",
    "command": ["sh", "-c", "mkdir /www && echo hello >/www/index.html && exec httpd -f -p 0.0.0.0:80 -h /www"],
}
pod = {"metadata": {"labels": labels}, "spec": {"containers": [container], "termination_grace_period_seconds": 1}}
kubernetes.apps.v1.Deployment(
    "hello", spec={"replicas": 2, "selector": {"match_labels": labels}, "template": pod}, opts=on_cluster
)
kubernetes.core.v1.Service(
    "hello", spec={"type": "NodePort", "selector": labels, "ports": [{"port": 80, "node_port": PORT}]}, opts=on_cluster
)

for name, value in cluster.outputs.items():
    pulumi.export(name, value)
pulumi.export("url", f"http://{cluster.outputs['nodes'][0]['address']}:{PORT}")
