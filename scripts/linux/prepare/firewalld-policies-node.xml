<?xml version="1.0" encoding="utf-8"?>
<policy target="CONTINUE">
  <description>The API is open to all who reach the node. The cluster's other ports are open to its segment.</description>
  <ingress-zone name="ANY"/>
  <egress-zone name="HOST"/>
  <port port="6443" protocol="tcp"/>
  <rule family="ipv4"><source address="@SEGMENT@"/><service name="kubehatch-node"/><accept/></rule>
</policy>
