<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:param name="uuid"/>
  <xsl:param name="folder"/>
  <xsl:param name="log"/>

  <xsl:template match="@*|node()">
    <xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy>
  </xsl:template>

  <!-- A VM that failed to start stays defined, outside Pulumi's state. With the same UUID, a retry redefines it. -->
  <xsl:template match="/domain/name">
    <xsl:copy-of select="."/>
    <uuid><xsl:value-of select="$uuid"/></uuid>
  </xsl:template>

  <!-- AppArmor's virt-aa-helper cannot resolve a disk of type "volume", so each is given by its path. -->
  <xsl:template match="disk[source/@volume]">
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2" discard="unmap"/>
      <source file="{$folder}/{source/@volume}"/>
      <xsl:apply-templates select="target"/>
      <xsl:if test="contains(source/@volume, '+')">
        <serial><xsl:value-of select="substring-before(substring-after(source/@volume, '+'), '.')"/></serial>
      </xsl:if>
    </disk>
  </xsl:template>

  <!-- For emulation, x86-64-v2 and no more: programs would use the wide vector instructions, which emulate slowly. -->
  <xsl:template match="/domain/cpu[@mode='maximum']">
    <cpu mode="custom" match="exact" check="none">
      <model>qemu64</model>
      <feature policy="require" name="ssse3"/>
      <feature policy="require" name="sse4.1"/>
      <feature policy="require" name="sse4.2"/>
      <feature policy="require" name="popcnt"/>
      <feature policy="disable" name="svm"/>
    </cpu>
  </xsl:template>

  <!-- The provider's default is SPICE, which some QEMUs lack, and a screen would be open to every local user. -->
  <xsl:template match="graphics">
    <serial type="pty">
      <log file="{$log}" append="on"/>
      <target port="0"/>
    </serial>
    <!-- Debian's GRUB reboots in a loop with no display adapter at all. -->
    <video><model type="vga"/></video>
  </xsl:template>
</xsl:stylesheet>
