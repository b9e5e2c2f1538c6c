"""Where the time of a run goes. Each row is a name, and the seconds at which it began and ended."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

_LEFT, _WIDTH, _ROW = 170, 560, 22


def as_text(rows):
    """A mark is a second."""
    return "\n".join(
        f"{name:24}{' ' * round(start)}{'#' * max(round(end) - round(start), 1)} {end - start:.1f} s"
        for name, start, end in rows
    )


def as_svg(rows):
    scale, height = _WIDTH / max(end for *_, end in rows), _ROW * (len(rows) + 1)
    size = f"0 0 {_LEFT + _WIDTH + 60} {height + 8}"
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "viewBox": size, "font-family": "sans-serif"})

    def add(tag, text=None, **fields):
        SubElement(svg, tag, {name.replace("_", "-"): str(value) for name, value in fields.items()}).text = text

    add("rect", width="100%", height="100%", fill="white")
    for second in range(0, int(_WIDTH / scale) + 1, 5):
        x = round(_LEFT + second * scale)
        add("line", x1=x, x2=x, y1=0, y2=height - _ROW + 4, stroke="#ddd")
        add("text", f"{second} s", x=x, y=height, font_size=12, text_anchor="middle")
    for number, (name, start, end) in enumerate(rows):
        top, left, right = number * _ROW + 4, round(_LEFT + start * scale), round(_LEFT + end * scale)
        add("text", name, x=_LEFT - 8, y=top + 12, font_size=12, text_anchor="end")
        add("rect", x=left, y=top, width=right - left, height=_ROW - 6, fill="#888" if number == 0 else "#2f6fbd")
        add("text", f"{end - start:.1f} s", x=right + 5, y=top + 12, font_size=12)
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"
