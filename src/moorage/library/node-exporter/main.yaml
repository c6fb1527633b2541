description: |
  Prometheus's node exporter on each of its hosts. It serves the host's own metrics: processors, memory, disks and
  network. It installs Debian's package, so a host can have only one, and needs root and systemd.

  It exists to be scraped from elsewhere, so it listens on the host's address. It asks for no password and changes
  nothing. If strangers can reach that address, give `listen` another. `moorage:prometheus` has an example.

# It must not hold a reboot to one host at a time.
serial: "100%"

settings:
  listen:
    description: The address or the host name on which it listens. `0.0.0.0` stands for all.
    type: string
    pattern: "^([A-Za-z0-9][A-Za-z0-9.-]*|([0-9A-Fa-f]*:){2}[0-9A-Fa-f:.]*)$"
    x-cure: give one address without brackets, and the port in 'port'
    default_link: "{{ host.address }}"
  port:
    description: Its TCP port.
    type: integer
    minimum: 1024
    maximum: 65535
    default: 9100
  collectors:
    description: "Collectors to turn on or off, beyond Debian's choice, as in `{processes: true, timex: false}`."
    type: object
    propertyNames: {pattern: "^[a-z][a-z0-9_]*$"}
    additionalProperties: {type: boolean}
    merge: deep
    default: {}
  textfile_directory:
    description: The directory whose `*.prom` files it serves too.
    type: string
    pattern: "^/[A-Za-z0-9_./-]*$"
    default: /var/lib/prometheus/node-exporter
  endpoint:
    description: ADDRESS:PORT, for Prometheus to link to. It has the host's address if it listens on all of them.
    type: string
    link: "{{ (host.address if self.listen in ('0.0.0.0', '::') else self.listen) | ipwrap }}:{{ self.port }}"

listens: "{{ self.listen | ipwrap }}:{{ self.port }}"

tasks:
  - name: collectors
    when: collectors
    require:
      about: collectors
      cure: choose from those that `prometheus-node-exporter --help` lists
      run:
        - sh
        - -c
        - |
          command -v prometheus-node-exporter >/dev/null || exit 0
          known=$(prometheus-node-exporter --help 2>&1)
          for name in $1; do
            echo "$known" | grep -Eq "^ *--(\[no-\])?collector\.$name( |$)" || { echo "it has no collector $name"; exit 1; }
          done
        - sh
        - "{{ collectors | join(' ') }}"
  - name: package
    package: {names: [prometheus-node-exporter], without_starting: [prometheus-node-exporter.service]}
  - name: unit
    dropin: {unit: prometheus-node-exporter.service, template: unit.conf.j2}
  - name: server
    service:
      unit: prometheus-node-exporter.service
      ready: {http: "http://{{ endpoint }}/"}
      restart_on: [unit]
