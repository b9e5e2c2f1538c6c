"""The plan as documents: kubeadm, containerd, cloud-init and CNI. Pure: no Pulumi, no I/O."""
