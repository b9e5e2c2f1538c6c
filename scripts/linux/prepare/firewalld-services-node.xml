<?xml version="1.0" encoding="utf-8"?>
<service>
  <description>etcd, the kubelet, kube-proxy's health, the virtual IP, MetalLB, and the pod networks' own traffic.</description>
  <port port="2379-2380" protocol="tcp"/>
  <port port="10250" protocol="tcp"/>
  <port port="10256" protocol="tcp"/>
  <protocol value="vrrp"/>
  <port port="7946" protocol="tcp"/>
  <port port="7946" protocol="udp"/>
  <port port="179" protocol="tcp"/>
  <port port="4240" protocol="tcp"/>
  <port port="5473" protocol="tcp"/>
  <port port="4789" protocol="udp"/>
  <port port="8472" protocol="udp"/>
</service>
