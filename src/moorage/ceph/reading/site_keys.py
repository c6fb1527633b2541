"""The `ceph` key and cephadm's documents in a site's files, and their schema for editors."""

from moorage.base.editor_schema import described
from moorage.base.fields import Fields
from moorage.base.host import Host
from moorage.ceph.model import CLUSTER, COMPONENT
from moorage.ceph.reading import cluster, documents
from moorage.ceph.reading.modules import with_module
from moorage.engine.kind import EditorSchema, SiteFiles


def read(files: SiteFiles) -> None:
    _read_cluster(files)
    for document in files.documents_of(COMPONENT):
        if found := documents.read_document(document):
            declaration, name, value = found
            value = value.over(files.host_defaults) if isinstance(value, Host) else value
            files.declare(declaration, name, value, document)


def _read_cluster(files: SiteFiles) -> None:
    parts = files.in_modules(COMPONENT)
    specs = files.documents_of(COMPONENT)
    fields = files.only(COMPONENT)
    if not fields and parts and specs:
        # Specs alone declare a cluster too.
        fields = Fields({}, f"'{COMPONENT}'", specs[0].at, specs[0].faults)
    if not fields:
        for part in parts:
            message = f"the module {part.module} needs a Ceph cluster, and the site has none"
            part.own.faults.add(part.at, message, "declare one under 'ceph', or add a spec such as that of its OSDs")
            part.own.faults.unread = True
        return
    declared = cluster.read_cluster(cluster.ClusterKeys.of(fields), files.folder.blaming(fields.faults))
    for part in parts:
        if part.renamed_from and (part.own.data.get("pools") or part.own.data.get("filesystems")):
            message = f"the module {part.renamed_from} cannot be renamed, as its data would stay in pools of that name"
            part.own.faults.add(part.at, message, f"call it {part.renamed_from} again")
        declared = with_module(declared, part)
    files.declare(CLUSTER, COMPONENT, declared, fields)


def editor_schema() -> EditorSchema:
    meaning = "The Ceph cluster: networks, options, pools, file systems and clients"
    by_type = [
        {
            "if": {"required": ["service_type"], "properties": {"service_type": {"const": kind}}},
            "then": documents.document_schema(kind),
        }
        for kind in documents.TYPES
    ]
    # A document that gives its type only in `service_name` gets help with the common keys.
    document = {"properties": documents.SpecKeys.properties(), "allOf": by_type}
    return EditorSchema(
        keys={COMPONENT: described(meaning, cluster.ClusterKeys.schema())},
        document=document,
        module_keys={
            COMPONENT: described("Pools, file systems and clients that a module needs", cluster.ContentKeys.schema())
        },
    )
