description: Keystone's keys. Every host can read with a new key before any writes with it, so no token is refused.

settings:
  keys:
    type: object
    link: {fernet-keys: "{{ <module>.fernet_key | b64encode }}", credential-keys: "{{ <module>.credential_key | b64encode }}"}

tasks:
  - name: user
    user: {name: keystone, system: true, home: /var/lib/keystone, shell: /bin/sh}
  - name: tool
    file: {path: &tool /usr/local/sbin/moorage-keystone-keys, source: keystone_keys.py, mode: "0755", secret: false}
  - name: stage
    command: {run: [*tool, stage], dry_run: [*tool, stage, --dry-run], stdin: &keys "{{ self['keys'] | tojson }}"}
  - name: promote
    barrier: true
    command: {run: [*tool, promote], dry_run: [*tool, promote, --dry-run], stdin: *keys}
  - name: retire
    timer: {run: [*tool, retire], on_calendar: daily, persistent: true}
