"""Draws rates as an SVG chart of bars, which reads on a light page and on a dark one."""

from html import escape

LEFT, LONGEST, BAR, GAP = 215, 430, 20, 30


def chart(title: str, groups: dict[str, dict[str, float]]) -> str:
    """Draws a bar for each contestant in each group; the first stands out."""
    most = max(rate for rates in groups.values() for rate in rates.values())
    parts, y = [f'<text x="10" y="22" font-weight="bold">{escape(title)}</text>'], 26
    for group, rates in groups.items():
        y += GAP
        parts.append(f'<text x="10" y="{y - 6}" font-weight="bold">{escape(group)}</text>')
        for i, (name, rate) in enumerate(rates.items()):
            width, colour = round(LONGEST * rate / most), "#9aa4b2" if i else "#2f6feb"
            parts += [
                f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{LEFT}" y="{y + 2}" width="{width}" height="{BAR - 4}" rx="2" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6}" y="{y + 14}">{rate:.0f}</text>',
            ]
            y += BAR
    size = f'width="{LEFT + LONGEST + 50}" height="{y + 12}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#1f2328">'
    return "\n".join([head, f'<rect {size} rx="6" fill="#fff"/>', *parts, "</svg>\n"])
