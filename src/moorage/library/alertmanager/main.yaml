description: |
  Prometheus's Alertmanager on each of its hosts. It installs Debian's package, replaces
  /etc/prometheus/alertmanager.yml, and needs root and systemd. `amtool` must accept the configuration before it replaces
  the old one, and the server then reloads it. Until you give a receiver, alerts are only listed, as by `amtool alert`.

  ```yaml
  components:
    alerts: {use: "moorage:alertmanager", placement: {count: 1}}
  values:
    - link: {alerts.listen: "{{ host.address }}"}
      set:
        alerts.receivers:
          default: {webhook_configs: [url: "https://chat.example.org/hook"]}
          pager: {email_configs: [{to: oncall@example.org, from: alerts@example.org, smarthost: "mail:587"}]}
        alerts.route:
          routes: [{matchers: [severity = critical], receiver: pager}]
  ```

  Give a password or a token as an encrypted value, or link to a secret, and the whole setting is kept secret.

  Whoever reaches it can silence any alert, so by default only its own host can. For a Prometheus on another host, give
  `listen` a link to the host's address. Several hosts form a cluster, which shares silences and notifies once. They talk
  without a password or encryption, so `cluster_address` must be on a trusted network.

settings:
  listen:
    description: The address or the host name on which it listens. `0.0.0.0` stands for all.
    type: string
    pattern: "^([A-Za-z0-9][A-Za-z0-9.-]*|([0-9A-Fa-f]*:){2}[0-9A-Fa-f:.]*)$"
    x-cure: give one address without brackets, and the port in 'port'
    default: 127.0.0.1
  port:
    description: Its TCP port.
    type: integer
    minimum: 1024
    maximum: 65535
    default: 9093
  receivers:
    description: By name, each as in Alertmanager's `receivers`. `default` gets what no route sends elsewhere.
    type: object
    merge: deep
    literal: true
    additionalProperties:
      type: object
      propertyNames: {pattern: "^[a-z0-9]+_configs$"}
      additionalProperties: {type: array, items: {type: object}}
    default: {default: {}}
  route:
    description: The top of the tree of routes, as Alertmanager's `route` has it.
    type: object
    merge: deep
    default: {receiver: default, group_by: [alertname]}
  options:
    description: More of alertmanager.yml, such as `global`, `inhibit_rules` or `time_intervals`.
    type: object
    merge: deep
    literal: true
    propertyNames:
      not:
        enum: [route, receivers]
        x-cure: give that in the setting of the same name
    default: {}
  external_url:
    description: The URL at which people reach it, for the links in notifications.
    type: string
    pattern: '^https?://[A-Za-z0-9_.:/~\[\]-]+$'
    optional: true
  cluster_address:
    description: The IP address at which the others reach it, if it is on several hosts.
    type: string
    pattern: "^([A-Za-z0-9][A-Za-z0-9.-]*|([0-9A-Fa-f]*:){2}[0-9A-Fa-f:.]*)$"
    x-cure: give one address without brackets, and the port in 'cluster_port'
    default_link: "{{ host.address }}"
  cluster_port:
    description: The TCP and UDP port for that.
    type: integer
    minimum: 1024
    maximum: 65535
    default: 9094
  cluster_endpoint:
    description: Those two, as ADDRESS:PORT.
    type: string
    pattern: &endpoint '^[A-Za-z0-9.:\[\]-]+$'
    link: "{{ self.cluster_address | ipwrap }}:{{ self.cluster_port }}"
  peers:
    description: The `cluster_endpoint` of each of the others.
    type: array
    items: {type: string, pattern: *endpoint}
    link: "{{ members('self') | rejectattr('host.name', 'eq', host.name) | map(attribute='cluster_endpoint') | list }}"
  endpoint:
    description: ADDRESS:PORT, for Prometheus to link to. It has the host's address if it listens on all of them.
    type: string
    link: "{{ (host.address if self.listen in ('0.0.0.0', '::') else self.listen) | ipwrap }}:{{ self.port }}"

listens:
  - "{{ self.listen | ipwrap }}:{{ self.port }}"
  - "{{ [self.cluster_endpoint] if self.peers else [] }}"

checks:
  - about: cluster_address
    that: >-
      not self.peers
      or (self.cluster_address is ansible.utils.ip_address and self.cluster_address not in ('0.0.0.0', '::'))
    message: its cluster needs an IP address of each host, and '{{ self.cluster_address }}' is none
    cure: link its 'cluster_address' to one, such as host.facts.default_ipv4.address
  - about: port
    that: not self.peers or self.port != self.cluster_port
    message: its 'port' and its 'cluster_port' are the same
    cure: change one
  - about: route
    that: self.route.receiver | default('') in self.receivers
    message: its 'route' leads to a receiver that is not one of its 'receivers'
    cure: declare that receiver, or correct the name

tasks:
  - name: package
    package: {names: [prometheus-alertmanager], without_starting: [prometheus-alertmanager.service]}
  - name: config
    file:
      path: /etc/prometheus/alertmanager.yml
      template: alertmanager.yml.j2
      group: prometheus
      mode: "0640"
      validate: [amtool, check-config, "%s"]
  - name: unit
    dropin: {unit: prometheus-alertmanager.service, template: unit.conf.j2}
  - name: server
    service:
      unit: prometheus-alertmanager.service
      ready: {http: "http://{{ endpoint }}/-/ready"}
      restart_on: [unit]
      reload_on: [config]
