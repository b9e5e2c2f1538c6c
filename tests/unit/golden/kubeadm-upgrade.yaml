apiVersion: kubeadm.k8s.io/v1beta4
apply:
  forceUpgrade: true
  ignorePreflightErrors: []
  kubernetesVersion: v1.34.3
  patches:
    directory: /etc/kubehatch/patches
kind: UpgradeConfiguration
node:
  ignorePreflightErrors: []
  patches:
    directory: /etc/kubehatch/patches
timeouts:
  controlPlaneComponentHealthCheck: "240s"
  discovery: "240s"
  etcdAPICall: "240s"
  kubeletHealthCheck: "240s"
  kubernetesAPICall: "240s"
  tlsBootstrap: "240s"
