"""The options that the site's inventory and lookup share."""


class ModuleDocFragment:
    DOCUMENTATION = """
    options:
      server:
        description: The URL of C(moorage serve). Give one of this, I(site) and I(export).
        type: str
        env: [{name: MOORAGE_SERVER}]
        ini: [{section: moorage, key: server}]
      token_file:
        description: A file with the server's token. The variable C(MOORAGE_TOKEN) serves if there is none.
        type: path
        env: [{name: MOORAGE_TOKEN_FILE}]
        ini: [{section: moorage, key: token_file}]
      ca_file:
        description: The certificates that vouch for the server, instead of the system's.
        type: path
        env: [{name: MOORAGE_CA_FILE}]
        ini: [{section: moorage, key: ca_file}]
      site:
        description: A site's directory, whose store is read through the command line.
        type: path
        ini: [{section: moorage, key: site}]
      command:
        description: The program that reads I(site).
        type: str
        default: moorage
        ini: [{section: moorage, key: command}]
      export:
        description: A file that C(moorage inventory --to FILE) wrote.
        type: path
        ini: [{section: moorage, key: export}]
      reveal:
        description: Whether to read secrets. Ansible does not hide them, so give C(no_log) to the tasks that use them.
        type: bool
        default: false
        ini: [{section: moorage, key: reveal}]
      timeout:
        description: How many seconds to wait for an answer.
        type: int
        default: 30
        ini: [{section: moorage, key: timeout}]
    """
