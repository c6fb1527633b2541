from ansible_collections.moorage.moorage.plugins.module_utils import cloud_options


class ModuleDocFragment:
    DOCUMENTATION = cloud_options.CONNECTION
    STATE = cloud_options.STATE
    INFO = cloud_options.INFO
