DOCUMENTATION = r"""
module: identity_user
short_description: Make, change or delete a user
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: The name or id., type: str, required: true}
  description: {description: A description., type: str}
  domain: {description: The user's domain. The default is the login's own., type: str}
  email: {description: The user's address., type: str}
  default_project: {description: The project that a login is for unless it names one., type: str}
  is_enabled: {description: Whether the user can log in., type: bool, aliases: [enabled]}
  password: {description: The password., type: str}
  update_password:
    description: The password is not compared, so C(always) changes it on every run.
    type: str
    default: on_create
    choices: [always, on_create]
"""

EXAMPLES = r"""
- moorage.moorage.identity_user: {name: deploy, password: "{{ vault_password }}", default_project: web}
"""

RETURN = r"""
user: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, InDomain, Refused, Result


class IdentityUserModule(InDomain):
    collection = "users"
    returns = "user"
    hidden = "password"

    def ensure(self, fields: Data) -> list[Result]:
        always = fields.pop("update_password") == "always"
        if always and "password" not in fields:
            raise Refused("update_password", "`always` needs a password; give one")
        # The library would compare the password of a user that exists, and change it.
        is_there = "password" in fields and self.find()
        (result,) = super().ensure({**fields, "password": None} if is_there else fields)
        if not always or result.action == "created":
            return [result]
        user = result.resource
        return [result, self.act(user, "password_set", lambda: self.items.set_password(user, fields["password"]))]


if __name__ == "__main__":
    IdentityUserModule.main(DOCUMENTATION)
