name: kubehatch
description: Kubernetes on your own libvirt hosts
runtime:
  name: python
  options:
    virtualenv: .venv
