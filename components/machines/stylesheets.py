"""XSLT, the provider's only way to what it has no input for."""

from importlib import resources
from xml.etree import ElementTree

_XSL = "http://www.w3.org/1999/XSL/Transform"
ElementTree.register_namespace("xsl", _XSL)


def stylesheet(name: str, **values: str) -> str:
    """A stylesheet of this folder, with the text of its top-level parameters filled in."""
    root = ElementTree.fromstring(resources.files(__package__).joinpath(f"{name}.xsl").read_text())
    for parameter in root.iterfind(f"{{{_XSL}}}param"):
        parameter.text = values[parameter.attrib["name"]]
    return ElementTree.tostring(root, encoding="unicode")
