DOCUMENTATION = r"""
module: application_credential
short_description: Make or delete an application credential of the user's
description:
  - One cannot be changed. A secret that the cloud makes up is returned once, as C(application_credential.secret), so
    give that task C(no_log).
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  secret: {description: Its secret. The default is one that the cloud makes up., type: str}
  roles:
    description: Its roles. The default is all of the user's.
    type: list
    elements: dict
    suboptions:
      name: {description: A role's name., type: str, required: true}
  expires_at: {description: "When it lapses, in ISO 8601.", type: str}
  unrestricted: {description: Whether it may make further credentials., type: bool}
notes:
  - Of C(openstack.cloud)'s options it refuses C(access_rules).
"""

EXAMPLES = r"""
- moorage.moorage.application_credential: {name: backups, secret: "{{ vault_secret }}", roles: [{name: member}]}
"""

RETURN = r"""
application_credential: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Resource


class ApplicationCredentialModule(Resource):
    collection = "application_credentials"
    returns = "application_credential"
    hidden = "secret"

    def fields(self, options: Data) -> Data:
        if "roles" in options:
            options["roles"] = [role["name"] for role in options["roles"]]
        return options


if __name__ == "__main__":
    ApplicationCredentialModule.main(DOCUMENTATION)
