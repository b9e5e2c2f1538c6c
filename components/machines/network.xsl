<!-- The provider gives a hypervisor the range's first address. On a segment that several share, each has its own. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:param name="gateway"/>

  <xsl:template match="@*|node()">
    <xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy>
  </xsl:template>

  <xsl:template match="/network/ip/@address">
    <xsl:attribute name="address"><xsl:value-of select="$gateway"/></xsl:attribute>
  </xsl:template>
</xsl:stylesheet>
