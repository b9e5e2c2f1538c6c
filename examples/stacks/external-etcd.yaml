# etcd on three VMs of its own.
config:
  kubehatch:spec: k8s-libvirt-3-2-1
  kubehatch:etcd:
    count: 3
    memory: 2GiB
    snapshots:
      every: 1h
      keep: 24
