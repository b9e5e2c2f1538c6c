# Three control planes behind a virtual IP, and two pools of workers.
config:
  kubehatch:kubernetesVersion: "1.37.2"
  kubehatch:controlPlane:
    count: 3
    memory: 4GiB
  kubehatch:workers:
    compute: &large
      count: 2
      cpus: 4
      memory: 8GiB
      labels:
        tier: app
    storage:
      <<: *large
      count: 1
      extraDisks:
        data: 200GiB
      labels:
        tier: storage
      taints:
        - dedicated=storage:NoSchedule
  kubehatch:extraArgs:
    apiServer:
      audit-log-maxage: "30"
  kubehatch:protect: true
