DOCUMENTATION = r"""
module: volume_snapshot_info
short_description: List snapshots of volumes
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  volume: {description: Its volume., type: str}
  status: {description: "Its status, such as C(available).", type: str}
  details: {description: Either value gives whole records., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.volume_snapshot_info: {cloud: mycloud}
"""

RETURN = r"""
volume_snapshots: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class VolumeSnapshotInfoModule(Info):
    collection = "volume_snapshots"


if __name__ == "__main__":
    VolumeSnapshotInfoModule.main(DOCUMENTATION)
