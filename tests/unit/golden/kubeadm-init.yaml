apiVersion: kubeadm.k8s.io/v1beta4
bootstrapTokens:
- description: unused
  ttl: "1s"
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: "10.213.0.11"
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  ignorePreflightErrors: []
  kubeletExtraArgs:
  - name: container-runtime-endpoint
    value: unix:///run/containerd/containerd.sock
  - name: hostname-override
    value: controller-01
  - name: node-ip
    value: "10.213.0.11"
  - name: v
    value: "2"
  name: controller-01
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
---
apiServer:
  certSANs: []
  extraArgs:
  - name: audit-log-maxage
    value: "30"
  - name: encryption-provider-config
    value: /etc/kubernetes/pki/encryption.yaml
  - name: kubelet-certificate-authority
    value: /etc/kubernetes/pki/ca.crt
  - name: shutdown-watch-termination-grace-period
    value: "2s"
apiVersion: kubeadm.k8s.io/v1beta4
certificateValidityPeriod: "31536000s"
controlPlaneEndpoint: "10.213.0.10:6443"
controllerManager:
  extraArgs:
  - name: allocate-node-cidrs
    value: 'false'
  - name: kube-api-burst
    value: "200"
  - name: kube-api-qps
    value: "100"
  - name: leader-elect-retry-period
    value: "1s"
encryptionAlgorithm: ECDSA-P256
etcd:
  local:
    extraArgs: []
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
networking:
  podSubnet: "10.244.0.0/16"
  serviceSubnet: "10.96.0.0/12"
scheduler:
  extraArgs: []
---
apiVersion: kubelet.config.k8s.io/v1beta1
cgroupDriver: systemd
kind: KubeletConfiguration
serializeImagePulls: false
serverTLSBootstrap: true
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
