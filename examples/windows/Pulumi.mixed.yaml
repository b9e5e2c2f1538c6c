# One Linux worker and two Windows workers. docs/windows.md says how to make the image.
config:
  kubehatch:workers:
    compute: {count: 1}
    win: {count: 2, os: windows, image: ./server2022.qcow2, memory: 8GiB, disk: 64GiB}
