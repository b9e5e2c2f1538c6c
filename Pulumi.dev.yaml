# Every key has a default; docs/settings.md lists them all.
config:
  kubehatch:controlPlane:
    count: 1
  kubehatch:workers:
    compute:
      count: 1
