"""The exporter of each host's own metrics."""

from typing import Any, ClassVar

from moorage.base.fields import Fields
from moorage.base.keys import Integer, Section
from moorage.ceph.model import Spec
from moorage.ceph.services.base import port_of
from moorage.ceph.services.library import LibraryService, Surroundings
from moorage.engine.implied import Definition


class NodeExporterKeys(Section):
    port = Integer("The port on which it serves metrics", 9100, least=1024, most=65535)


class NodeExporter(LibraryService):
    type = "node-exporter"
    daemons = (type,)
    single = True
    keys = NodeExporterKeys
    refused: ClassVar = {"targets": None}

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        return {"port": NodeExporterKeys.of(fields).port}

    def definitions(self, spec: Spec, around: Surroundings) -> dict[str, Definition]:
        links = {"listen": around.listen(spec, only_in_networks=True)}
        return {self.type: Definition(use="moorage:node-exporter", values={"port": port_of(spec)}, links=links)}
