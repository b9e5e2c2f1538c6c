"""Kubernetes on your own libvirt hosts, as Pulumi components.

The components are imported on first use, so that the offline commands do not pay for Pulumi.
"""

lazy from .cluster import Cluster
lazy from .config import settings_from_config
lazy from .kubeadm.control_plane_init import ControlPlaneInit
lazy from .kubeadm.external_etcd import ExternalEtcd
lazy from .kubeadm.node_join import NodeJoin
lazy from .kubeadm.node_preparation import NodePreparation
lazy from .kubeadm.pki import Pki
lazy from .kubeadm.rollout import Rollout
lazy from .kubeadm.roster import Roster
lazy from .machines.machine import Machine
lazy from .machines.network import Network
lazy from .spec import ClusterSpec, SettingsError
lazy from .windows.kubelet import WindowsKubelet

__all__ = [
    "Cluster",
    "ClusterSpec",
    "ControlPlaneInit",
    "ExternalEtcd",
    "Machine",
    "Network",
    "NodeJoin",
    "NodePreparation",
    "Pki",
    "Rollout",
    "Roster",
    "SettingsError",
    "WindowsKubelet",
    "settings_from_config",
]
