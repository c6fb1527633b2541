DOCUMENTATION = r"""
module: auth
short_description: Log in, and return the token
description:
  - The token is a secret, so give the task C(no_log).
extends_documentation_fragment: [moorage.moorage.cloud]
"""

EXAMPLES = r"""
- moorage.moorage.auth: {cloud: mycloud}
  no_log: true
"""

RETURN = r"""
auth_token: {description: The token., type: str, returned: success}
"""


from ..module_utils.cloud import Info


class AuthModule(Info):
    returns = "auth_token"

    def read(self) -> str:
        return self.native.token


if __name__ == "__main__":
    AuthModule.main(DOCUMENTATION)
