# No Internet: a local image, a mirror for downloads and a mirror for container images.
config:
  kubehatch:image: ./images/debian-13-genericcloud-amd64.qcow2
  kubehatch:mirrors:
    files: https://mirror.example.com/files
    registries:
      registry.k8s.io: https://mirror.example.com:5000
      docker.io: https://mirror.example.com:5000
  kubehatch:workers:
    compute:
      count: 2
