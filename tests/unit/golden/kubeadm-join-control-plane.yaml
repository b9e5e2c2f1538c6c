apiVersion: kubeadm.k8s.io/v1beta4
controlPlane:
  localAPIEndpoint:
    advertiseAddress: "10.213.0.12"
    bindPort: 6443
discovery:
  bootstrapToken:
    apiServerEndpoint: "10.213.0.10:6443"
    caCertHashes:
    - sha256:0000000000000000000000000000000000000000000000000000000000000000
    token: "000000.0000000000000000"
kind: JoinConfiguration
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  ignorePreflightErrors: []
  kubeletExtraArgs:
  - name: container-runtime-endpoint
    value: unix:///run/containerd/containerd.sock
  - name: hostname-override
    value: controller-02
  - name: node-ip
    value: "10.213.0.12"
  - name: v
    value: "2"
  name: controller-02
  taints:
  - effect: NoSchedule
    key: node-role.kubernetes.io/control-plane
patches:
  directory: /etc/kubehatch/patches
timeouts:
  controlPlaneComponentHealthCheck: "240s"
  discovery: "240s"
  etcdAPICall: "240s"
  kubeletHealthCheck: "240s"
  kubernetesAPICall: "240s"
  tlsBootstrap: "240s"
