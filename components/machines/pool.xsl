<!-- Volumes are made world-readable, and they hold keys. Only QEMU's account may enter their folder. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:param name="account"/>

  <xsl:template match="@*|node()">
    <xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy>
  </xsl:template>

  <xsl:template match="/pool/target">
    <target>
      <xsl:copy-of select="path"/>
      <permissions>
        <mode>0700</mode>
        <owner><xsl:value-of select="substring-before($account, ':')"/></owner>
        <group><xsl:value-of select="substring-after($account, ':')"/></group>
      </permissions>
    </target>
  </xsl:template>
</xsl:stylesheet>
