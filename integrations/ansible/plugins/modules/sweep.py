DOCUMENTATION = r"""
module: sweep
short_description: Remove what interrupted runs left behind
description:
  - Only what bears the mark of C(mark_owner) is removed. That is servers that failed to build, parts of servers that
    are gone, unnamed floating IPs that point at nothing, and uploads that never finished.
  - A volume that may hold data is listed, and stays.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  grace: {description: The seconds for which an orphan must have been idle., type: int, default: 3600}
"""

EXAMPLES = r"""
- moorage.moorage.sweep: {cloud: mycloud}
"""

RETURN = r"""
orphans: {description: "The kind, id and name of each, and why it is one.", type: list, returned: success}
"""


from ..module_utils.cloud import Change, CloudError, Result, Task


class SweepModule(Task):
    def work(self) -> list[Result]:
        orphans = self.cloud.sweep(grace=self.options["grace"], dry_run=self.check)
        if stuck := [each.error for each in orphans if each.error]:
            raise CloudError(f"{len(stuck)} of {len(orphans)} orphans could not be removed: {'; '.join(stuck)}")
        listed = [{"kind": o.kind, "id": o.resource.id, "name": o.resource.name, "reason": o.reason} for o in orphans]
        self.extra = {"orphans": listed}
        removed = [each for each in orphans if not each.kept]
        return [Result("updated", None, {o.resource.id: Change(f"{o.kind} {o.resource.name}", None)}) for o in removed]


if __name__ == "__main__":
    SweepModule.main(DOCUMENTATION)
