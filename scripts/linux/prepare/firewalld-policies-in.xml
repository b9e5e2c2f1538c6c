<?xml version="1.0" encoding="utf-8"?>
<policy target="ACCEPT">
  <description>Other nodes reach this node's pods.</description>
  <ingress-zone name="ANY"/>
  <egress-zone name="kubehatch-pods"/>
</policy>
