description: |
  Ceph's client on each of its hosts: the packages, a `ceph.conf` that follows the monitors, and the keyrings of named
  clients. It needs root. For the site's own cluster, name [clients](ceph.md) that `ceph` declares:

  ```yaml
  ceph:
    clients: {backup: {caps: {mon: profile rbd, osd: profile rbd}}}
  components:
    storage: {use: "moorage:ceph-client", placement: {count: 1}, after: [ceph]}
  values:
    - set: {storage.clients: {backup: {owner: backup}}}
  ```

  `moorage rotate ceph.clients.backup.key` then renews the keyring. A service that reads it lists `storage.keyrings` in
  its `restart_on`. For a cluster that the site does not manage, set `fsid`, `monitors` and `keys`.

  It replaces /etc/ceph/ceph.conf. On a host of an adopted cluster, whose file has more in it, or for a second cluster,
  give it another `cluster_name`. Taking a client out removes its keyring from the hosts, and nothing from the cluster.

settings:
  clients:
    description: >-
      By name, without `client.`. Each may have an `owner` and a `group` for its keyring, which must exist, and a `mode`.
      That is `0640` with a group, and otherwise `0600`.
    type: object
    merge: deep
    propertyNames:
      pattern: &client "^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,127}$"
      not: {pattern: "^client\\."}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        owner: {type: string, pattern: &account "^[A-Za-z0-9_][A-Za-z0-9_.-]*$"}
        group: {type: string, pattern: *account}
        mode: {type: string, enum: ["0400", "0440", "0600", "0640"]}
    default: {}
  source:
    description: The component that describes the cluster, with the settings `fsid`, `mon_hosts`, `conf` and `clients`.
    type: string
    pattern: "^[A-Za-z0-9_-]+$"
    default: ceph
  fsid:
    description: The id of a cluster that the site does not manage. With it, `source` is not read.
    type: string
    format: uuid
    optional: true
  monitors:
    description: Its monitors, each as in `mon_host`, such as `192.0.2.1`, `mon1:6789` or `[v2:192.0.2.1:3300]`.
    type: array
    minItems: 1
    items: {type: string, pattern: "^[A-Za-z0-9\\[:][A-Za-z0-9\\[\\].,:/_-]*$"}
    optional: true
  keys:
    description: Its clients' keys, by name.
    type: object
    propertyNames: {pattern: *client}
    additionalProperties: {type: string, pattern: "^[A-Za-z0-9+/]{38,}={0,2}$"}
    secret: true
    optional: true
  options:
    description: "Options for the section `[client]`, such as `{rbd_cache: false}`."
    type: object
    merge: deep
    propertyNames:
      pattern: "^[a-z][a-z0-9_]*$"
      not: {enum: [key, keyring, fsid, mon_host]}
    additionalProperties: {type: [string, number, boolean], pattern: "^[^\\x00-\\x1f\"\\\\]*$"}
    default: {}
  cluster_name:
    description: The files are /etc/ceph/NAME.conf and NAME.client.CLIENT.keyring. Ceph's tools take it as `--cluster`.
    type: string
    pattern: "^[A-Za-z0-9_]+$"
    default: ceph
  packages:
    description: What to install. Add `ceph-fuse` or `rbd-nbd`, for example.
    type: array
    items: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_+.=:~-]*$"}
    merge: [append, unique]
    default: [ceph-common]
  conf_path:
    description: The path of its `ceph.conf`, for other components to link to.
    type: string
    link: /etc/ceph/{{ self.cluster_name }}.conf
  keyring_paths:
    description: The path of each client's keyring.
    type: object
    additionalProperties: {type: string}
    link: >-
      {{ dict(self.clients | zip(self.clients
      | map('regex_replace', '^(.+)$', '/etc/ceph/' ~ self.cluster_name ~ '.client.\\1.keyring'))) }}
  global_section:
    description: What its `ceph.conf` starts with.
    type: string
    link: |
      {% if self.fsid is defined -%}
      [global]
      fsid = {{ self.fsid }}
      mon_host = {{ self.monitors | default([]) | ipwrap | join(',') }}
      {% else -%}
      {{ members(self.source)[0].conf | default('') }}
      {%- endif -%}
  known_keys:
    description: The keys of those of its `clients` that the cluster has.
    type: object
    secret: true
    additionalProperties: {type: string}
    link: >-
      {{ self['keys'] | default({}) | dict2items | selectattr('key', 'in', self.clients) | items2dict
      if self.fsid is defined else
      dict(self.clients | select('in', members(self.source)[0].clients | default({}))
      | zip(self.clients | select('in', members(self.source)[0].clients | default({}))
      | map('extract', members(self.source)[0].clients | default({}), 'key'))) }}

checks:
  - that: self.global_section != ''
    message: the site has no Ceph cluster in a component '{{ self.source }}'
    cure: declare one, or set 'fsid', 'monitors' and 'keys' to those of another
  - about: fsid
    that: self.fsid is not defined or self.monitors is defined
    message: it has the 'fsid' of a cluster, and no 'monitors'
    cure: set them too
  - about: monitors
    that: self.fsid is defined or (self.monitors is not defined and self['keys'] is not defined)
    message: "'monitors' and 'keys' are for a cluster that the site does not manage, and it has no 'fsid'"
    cure: set that too, or take them out
  - about: clients
    that: self.global_section == '' or self.known_keys | length == self.clients | length
    message: not all of its clients ({{ self.clients | join(', ') }}) have a key
    cure: "{{ 'add each to its keys' if self.fsid is defined else 'declare each under ' ~ self.source ~ '.clients' }}"

tasks:
  - name: package
    package: {names: "{{ packages }}"}
  - name: conf
    file:
      path: "{{ conf_path }}"
      content: |
        {{ global_section }}
        {%- if options %}
        [client]
        {% for name, value in options | dictsort -%}
        {{ name }} = "{{ value | lower if value is boolean else value }}"
        {% endfor -%}
        {% endif -%}
      mode: "0644"
  - name: keyrings
    each: "{{ clients | list }}"
    file:
      path: "{{ keyring_paths[item] }}"
      content: "[client.{{ item }}]\n\tkey = {{ known_keys[item] | default('') }}\n"
      owner: "{{ clients[item].owner | default('root') }}"
      group: "{{ clients[item].group | default('root') }}"
      mode: "{{ clients[item].mode | default('0640' if clients[item].group is defined else '0600') }}"
