apiVersion: kubeadm.k8s.io/v1beta4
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
    value: compute-01
  - name: node-ip
    value: "10.213.0.138"
  - name: v
    value: "2"
  name: compute-01
  taints:
  - effect: NoSchedule
    key: dedicated
    value: app
patches:
  directory: /etc/kubehatch/patches
timeouts:
  controlPlaneComponentHealthCheck: "240s"
  discovery: "240s"
  etcdAPICall: "240s"
  kubeletHealthCheck: "240s"
  kubernetesAPICall: "240s"
  tlsBootstrap: "240s"
