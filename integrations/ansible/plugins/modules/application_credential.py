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
      name: {description: A role's name., type: str}
      id: {description: Its id., type: str}
      domain_id: {description: The domain that has it., type: str}
  expires_at: {description: "When it lapses, in ISO 8601.", type: str}
  unrestricted: {description: Whether it may make further credentials., type: bool}
  access_rules:
    description: The only requests that it may make.
    type: list
    elements: dict
    suboptions:
      service: {description: A type of service., type: str, required: true}
      path: {description: "A path, which may hold C(*) and C(**).", type: str, required: true}
      method: {description: An HTTP method., type: str, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.application_credential: {name: backups, secret: "{{ vault_secret }}", roles: [{name: member}]}
"""

RETURN = r"""
application_credential: {description: Its record., type: dict, returned: unless it is absent}
cloud: {description: A value for the option C(cloud) that logs in with it., type: dict, returned: when it is made}
"""


from ..module_utils.cloud import Data, Further, Refused, Resource, Result, agrees, plain

_KEPT_SETTINGS = ("region_name", "interface", "verify", "insecure", "cacert", "cert", "key")


class ApplicationCredentialModule(Resource):
    collection = "application_credentials"
    returns = "application_credential"
    fixed = "access_rules"
    hidden = "secret"

    def fields(self, options: Data) -> Data:
        if roles := options.pop("roles", None):
            options["roles"] = [role["name"] for role in roles if role.keys() == {"name"}]
        return options

    def further(self) -> Further:
        further = super().further()
        if roles := [role for role in self.options.get("roles", ()) if role.keys() != {"name"}]:
            further.unseen["roles"] = roles
        return further

    def ensure(self, fields: Data) -> list[Result]:
        if (roles := self.further().unseen.get("roles")) and (credential := self.find()):
            held = self.native.json_of(credential)["roles"]
            if not all(any(agrees(each, role) for each in held) for role in roles):
                raise Refused("roles", f"'{self.name}' has others, which cannot be changed; delete it first")
            del fields["roles"]
        (result,) = super().ensure(fields)
        if result.resource and result.resource.secret:
            self.extra["cloud"] = self._login(self.show(result.resource))
        return [result]

    def _login(self, credential: Data) -> Data:
        """The cloud's settings, with the credential in place of the login that made it."""
        settings = {each.key: plain(each.value) for each in self.cloud.settings()}
        auth = {f"application_credential_{name}": credential[name] for name in ("id", "secret")}
        return {
            **{name: settings[name] for name in _KEPT_SETTINGS if name in settings},
            "auth_type": "v3applicationcredential",
            "auth": {"auth_url": settings.get("auth.auth_url"), **auth},
        }


if __name__ == "__main__":
    ApplicationCredentialModule.main(DOCUMENTATION)
