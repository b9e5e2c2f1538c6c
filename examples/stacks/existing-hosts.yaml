# Machines that you have already. No VM is made. Their host keys must be in ~/.ssh/known_hosts, or under `hostKey`.
config:
  kubehatch:network:
    cidr: 192.168.40.0/24
  kubehatch:endpoint:
    address: 192.168.40.10 # a free address, for the API
  kubehatch:ssh:
    user: admin
    key: ~/.ssh/id_ed25519
  kubehatch:controlPlane:
    hosts:
      rack-1: {address: 192.168.40.11}
      rack-2: {address: 192.168.40.12}
      rack-3: {address: 192.168.40.13}
  kubehatch:workers:
    metal:
      hosts:
        db-1:
          address: 192.168.40.21
          labels: {disk: nvme}
