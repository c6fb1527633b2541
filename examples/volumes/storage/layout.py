from moorage.translators import Ini


class Layout(Ini):
    """A section for each role that the volume component gives disks to."""

    version = "1"
    accepts = {"volumes": "1"}

    def sections(self, inputs):
        roles = inputs["volumes"]["roles"]
        return {role: {"devices": volume["disks"], "mount": f"/srv/{role}"} for role, volume in roles.items()}
