"""The units of graph.yaml. The annotations, and so all but one of the imports, are optional."""

from frameloom import Attribute, Frame, Info, Object


def tall(objects: list[Object], height: float = 50) -> list[Object]:
    return [o for o in objects if o.box.height > height]


def shade(frame: Frame, objects: list[Object], threshold: float = 110) -> list[Object]:
    """Says of each object whether it is light or dark."""
    for o in objects:
        pixels = frame[int(o.box.top) : int(o.box.bottom) + 1, int(o.box.left) : int(o.box.right) + 1]
        o.attributes.append(Attribute("shade", "light" if pixels.mean() > threshold else "dark"))
    return objects


class Peak:
    """Tells, at the end of each source, when it showed the most objects."""

    def __init__(self) -> None:
        self.most, self.at = 0, 0.0

    def process(self, objects: list[Object], info: Info) -> None:
        if len(objects) > self.most:
            self.most, self.at = len(objects), info.pts

    def end(self, info: Info) -> None:
        print(f"{info.source} peaks at {self.at:.1f} s, with {self.most}")
