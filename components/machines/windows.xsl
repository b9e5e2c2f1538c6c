<!-- What a Windows guest needs beyond domain.xsl. Its disk and its NIC are virtio, so its image must have the drivers. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/domain/features">
    <features>
      <xsl:apply-templates select="node()"/>
      <!-- Without Hyper-V's interfaces, Windows is slow, and takes a busy hypervisor for a hung processor. -->
      <!-- Only KVM has them: an emulating QEMU refuses to start. -->
      <xsl:if test="/domain/@type = 'kvm'">
        <hyperv>
          <relaxed state="on"/>
          <vapic state="on"/>
          <spinlocks state="on" retries="8191"/>
          <vpindex state="on"/>
          <runtime state="on"/>
          <synic state="on"/>
          <stimer state="on"/>
          <tlbflush state="on"/>
          <ipi state="on"/>
        </hyperv>
      </xsl:if>
    </features>
    <clock offset="utc">
      <timer name="rtc" tickpolicy="catchup"/>
      <timer name="pit" tickpolicy="delay"/>
      <timer name="hpet" present="no"/>
      <xsl:if test="/domain/@type = 'kvm'"><timer name="hypervclock" present="yes"/></xsl:if>
    </clock>
  </xsl:template>

  <xsl:template match="/domain/cpu" priority="1">
    <cpu>
      <xsl:apply-templates select="@*|node()"/>
      <!-- With nested virtualisation on offer, the Hyper-V feature would put Windows itself under a hypervisor. -->
      <feature policy="disable" name="vmx"/>
      <feature policy="disable" name="svm"/>
    </cpu>
  </xsl:template>
</xsl:stylesheet>
