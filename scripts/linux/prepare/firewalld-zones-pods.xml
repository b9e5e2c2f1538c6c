<?xml version="1.0" encoding="utf-8"?>
<zone target="ACCEPT">
  <description>The cluster's pods. NetworkPolicy says whom they may reach.</description>
  <source address="@PODS@"/>
</zone>
