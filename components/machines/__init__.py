"""Where nodes run: libvirt VMs, or existing hosts. Nothing outside this folder imports pulumi-libvirt."""
