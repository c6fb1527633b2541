description: |
  A Prometheus server on each of its hosts. It installs Debian's package, replaces /etc/prometheus/prometheus.yml, and
  needs root and systemd. `promtool` must accept the configuration and the rules before they replace the old ones, and
  the server then reloads them. Several hosts each scrape everything, and keep their own copy.

  ```yaml
  components:
    node: {use: "moorage:node-exporter", placement: {host_pattern: "*"}}
    alerts: {use: "moorage:alertmanager", placement: {count: 1}}
    metrics: {use: "moorage:prometheus", placement: {count: 1}}
  values:
    - link:
        alerts.listen: "{{ host.address }}"
        metrics.alertmanagers: "{{ members('alerts') | map(attribute='endpoint') | list }}"
        metrics.targets: {node: "{{ members('node') | map(attribute='endpoint') | list }}"}
      set:
        metrics.rules:
          hosts:
            - {alert: Down, expr: up == 0, for: 5m, annotations: {summary: "{{ $labels.instance }} is down"}}
  ```

  It asks for no password, so by default only its own host can reach it. For a trusted network, give `listen` a link to
  the host's address. Taking the component out leaves the samples in /var/lib/prometheus. A retention that would delete
  some needs `--allow-destroy metrics.retention`.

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
    default: 9090
  targets:
    description: By job, a list of ADDRESS:PORT to scrape at `/metrics`. The job `prometheus` is the server itself.
    type: object
    merge: deep
    propertyNames: {pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]*$"}
    additionalProperties:
      type: array
      uniqueItems: true
      items: {type: string, pattern: '^([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}$'}
    default: {}
  scrape_configs:
    description: Further jobs, as Prometheus's `scrape_configs` has them.
    type: array
    merge: append
    items: {type: object, required: [job_name], properties: {job_name: {type: string}}}
    default: []
  interval:
    description: The time between scrapes, and between evaluations of the rules.
    type: string
    pattern: "^[1-9][0-9]*[smh]$"
    default: 15s
  rules:
    description: By group, a list of alerting and recording rules, as Prometheus's rule files have them.
    type: object
    merge: deep
    literal: true
    additionalProperties:
      type: array
      items:
        type: object
        required: [expr]
        additionalProperties: false
        properties:
          alert: {type: string}
          record: {type: string}
          expr: {type: string}
          for: {type: string}
          keep_firing_for: {type: string}
          labels: {type: object, additionalProperties: {type: string}}
          annotations: {type: object, additionalProperties: {type: string}}
    default: {}
  rule_files:
    description: Further files of rules that are on the host, or globs of them. A change in one needs a reload by hand.
    type: array
    merge: [append, unique]
    items: {type: string, pattern: "^/.+$"}
    default: []
  alertmanagers:
    description: The ADDRESS:PORT of each Alertmanager that gets the alerts.
    type: array
    uniqueItems: true
    items: {type: string, pattern: '^([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}$'}
    default: []
  external_labels:
    description: Labels for all that leaves the server, such as alerts.
    type: object
    merge: deep
    propertyNames: {pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}
    additionalProperties: {type: string}
    default: {}
  external_url:
    description: The URL at which people reach it, for the links in alerts.
    type: string
    pattern: '^https?://[A-Za-z0-9_.:/~\[\]-]+$'
    optional: true
  retention_time:
    description: How long it keeps samples.
    type: string
    pattern: "^[1-9][0-9]*[smhdwy]$"
    default: 15d
  retention_size:
    description: The most that the samples may take on disk, in powers of 1024. The oldest go first.
    type: string
    pattern: "^[1-9][0-9]*[KMGTPE]?B$"
    optional: true
  options:
    description: More of prometheus.yml, such as `remote_write`, or `scrape_timeout` under `global`.
    type: object
    merge: deep
    propertyNames:
      not:
        enum: [scrape_configs, rule_files]
        x-cure: give that in the setting of the same name
    default: {}
  endpoint:
    description: ADDRESS:PORT, for clients to link to. It has the host's address if it listens on all of them.
    type: string
    link: "{{ (host.address if self.listen in ('0.0.0.0', '::') else self.listen) | ipwrap }}:{{ self.port }}"

listens: "{{ self.listen | ipwrap }}:{{ self.port }}"

checks:
  - about: scrape_configs
    that: >-
      (self.scrape_configs | map(attribute='job_name') | list + self.targets | list) | unique(true) | list | length
      == self.scrape_configs | length + self.targets | length
    message: two of its jobs have the same name
    cure: rename one, or take it out of 'targets'

tasks:
  - name: package
    package: {names: [prometheus], without_starting: [prometheus.service]}
  - name: retention
    command:
      run: [sh, -s, apply, "{{ retention_time }}", "{{ retention_size | default('0B') }}"]
      dry_run: [sh, -s, plan, "{{ retention_time }}", "{{ retention_size | default('0B') }}"]
      stdin: |
        data=/var/lib/prometheus/metrics2
        note=/var/lib/prometheus/moorage-retention
        [ "$1" = plan ] || { echo "$2 $3" > $note; exit; }
        grep -sqxF "$2 $3" $note && exit
        echo "keep samples for $2$([ "$3" = 0B ] || echo ", in up to $3")"
        case $2 in *s) unit=1;; *m) unit=60;; *h) unit=3600;; *d) unit=86400;; *w) unit=604800;; *) unit=31536000;; esac
        oldest=$(grep -shm1 '"maxTime"' $data/*/meta.json | tr -dc '0-9\n' | sort -n | head -1)
        if [ -n "$oldest" ] && [ $(($(date +%s) - oldest / 1000)) -gt $((${2%?} * unit)) ]; then
          echo "- the samples that are older than $2"
        fi
        if [ -n "$oldest" ] && [ "$3" != 0B ] && [ "$(du -sb $data | cut -f1)" -gt "$(numfmt --from=iec "${3%B}")" ]; then
          echo "- the oldest samples, until the rest fit in $3"
        fi
  - name: rules
    file:
      path: /etc/prometheus/moorage-rules.yml
      template: rules.yml.j2
      group: prometheus
      mode: "0640"
      validate: [promtool, check, rules, "%s"]
  - name: config
    file:
      path: /etc/prometheus/prometheus.yml
      template: prometheus.yml.j2
      group: prometheus
      mode: "0640"
      validate: [promtool, check, config, "%s"]
  - name: unit
    dropin: {unit: prometheus.service, template: unit.conf.j2}
  - name: server
    service:
      unit: prometheus.service
      # It is ready once it has replayed its log.
      ready: {http: "http://{{ endpoint }}/-/ready", timeout: 10m}
      restart_on: [unit]
      reload_on: [rules, config]
