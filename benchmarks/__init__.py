"""Times the product beside plain kubeadm commands. Run with `make bench`."""
