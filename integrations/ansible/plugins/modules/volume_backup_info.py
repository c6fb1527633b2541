DOCUMENTATION = r"""
module: volume_backup_info
short_description: List backups of volumes
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  volume: {description: Its volume., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.volume_backup_info: {cloud: mycloud}
"""

RETURN = r"""
volume_backups: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class VolumeBackupInfoModule(Info):
    collection = "volume_backups"


if __name__ == "__main__":
    VolumeBackupInfoModule.main(DOCUMENTATION)
