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
  controlPlaneComponentHealthCheck: "200s"
  discovery: "200s"
  etcdAPICall: "200s"
  kubeletHealthCheck: "200s"
  kubernetesAPICall: "200s"
  tlsBootstrap: "200s"
  upgradeManifests: "150s"
