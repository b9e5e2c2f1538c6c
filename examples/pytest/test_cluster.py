import subprocess


def test_every_node_is_ready(cluster):
    nodes = [f"node/{node.name}" for node in cluster.nodes if node.role != "etcd"]
    wait = ["kubectl", "--kubeconfig", cluster.kubeconfig_file, "wait", "--for=condition=Ready", "--timeout=0"]
    subprocess.run([*wait, *nodes], check=True)
