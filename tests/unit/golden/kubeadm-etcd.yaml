apiVersion: kubeadm.k8s.io/v1beta4
bootstrapTokens:
- description: unused
  ttl: "1s"
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: "10.213.0.22"
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  ignorePreflightErrors: []
  kubeletExtraArgs:
  - name: container-runtime-endpoint
    value: unix:///run/containerd/containerd.sock
  - name: hostname-override
    value: etcd-02
  - name: node-ip
    value: "10.213.0.22"
  - name: v
    value: "2"
  name: etcd-02
  taints: []
patches:
  directory: /etc/kubehatch/patches
timeouts:
  controlPlaneComponentHealthCheck: "240s"
  discovery: "240s"
  etcdAPICall: "240s"
  kubeletHealthCheck: "240s"
  kubernetesAPICall: "240s"
  tlsBootstrap: "240s"
---
apiVersion: kubeadm.k8s.io/v1beta4
certificateValidityPeriod: "31536000s"
encryptionAlgorithm: ECDSA-P256
etcd:
  local:
    extraArgs:
    - name: initial-cluster
      value: etcd-01=https://10.213.0.21:2380,etcd-02=https://10.213.0.22:2380,etcd-03=https://10.213.0.23:2380
    - name: initial-cluster-state
      value: new
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
