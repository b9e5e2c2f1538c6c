name: kubehatch
description: A cluster, and an application on it
runtime:
  name: python
  options:
    virtualenv: .venv
