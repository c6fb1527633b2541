"""Reading `labels`."""

from collections.abc import Iterable

from moorage.base.errors import listing
from moorage.base.keys import Names, Section, Text
from moorage.loader.hosts import WORD
from moorage.loader.site_files import Files
from moorage.views.labels import LABEL, Label, Labels


class LabelKeys(Section):
    implies = Names("The labels that a host with this one has too. This label's values win over theirs")
    host_order = Names("The hosts that come first in its group, where that is not the order of the files")
    label_order = Names("The labels that imply it, in the order in which their hosts stand in its group")
    description = Text("Text for readers")


def read_labels(written: Iterable[tuple[str, LabelKeys]], files: Files) -> None:
    """Declare the labels of all the site's documents."""
    sections: dict[str, LabelKeys] = {}
    declared: dict[str, Label] = {}
    for name, section in written:
        label = Label(tuple(section.implies), tuple(section.host_order), tuple(section.label_order))
        for word in (word for word in (name, *label.implies) if not WORD.fullmatch(word)):
            section.faults.add(section.at, f"'{word}' cannot be a label", "use letters, digits and _.:/=+@-")
        if files.declare(LABEL, name, label, section):
            sections[name] = section
            declared[name] = label
    labels = Labels(declared)
    for name, section in sections.items():
        if name in labels.implied_by(name):
            circle = sorted(other for other in labels.implied_by(name) if name in labels.implied_by(other))
            if name == circle[0]:
                through = f", through {listing(circle[1:])}" if circle[1:] else ""
                section.fault("implies", f"the label {name} implies itself{through}", "break the circle")
