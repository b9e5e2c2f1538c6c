#cloud-config
hostname: compute-01
no_ssh_fingerprints: true
ssh:
  emit_keys_to_console: false
ssh_keys:
  ed25519_private: 'PRIVATE

    KEY

    '
  ed25519_public: HOST KEY
users:
- lock_passwd: true
  name: kubehatch
  shell: /bin/bash
  ssh_authorized_keys:
  - LOGIN KEY
  sudo: ALL=(ALL) NOPASSWD:ALL
write_files:
- content: 'PasswordAuthentication no

    '
  path: /etc/ssh/sshd_config.d/10-kubehatch.conf
