description: OVN's two databases and ovn-northd. Even on one host the databases are a cluster, so that it can grow.

settings:
  address: {type: string, link: "{{ <module>_control_host.address }}"}
  cluster: {type: array, link: "{{ members('<module>_control_host') | map(attribute='address') | list }}"}
  authority: {type: string, link: "{{ <module>.ovn_authority }}"}
  northbound: {type: string, link: "ssl:{{ self.cluster | join(':6641,ssl:') }}:6641"}
  southbound: {type: string, link: "ssl:{{ self.cluster | join(':6642,ssl:') }}:6642"}

listens: ["0.0.0.0:6641", "0.0.0.0:6642", "{{ self.address }}:6643", "{{ self.address }}:6644"]

serial: 1
start_together: true
tasks:
  - name: units
    each: [nb, sb]
    dropin:
      unit: ovn-ovsdb-server-{{ item }}.service
      content: |
        [Unit]
        Wants=network-online.target
        After=network-online.target
        # Or it would found an empty cluster of its own.
        ConditionPathExists=/var/lib/ovn/ovn{{ item }}_db.db

        [Service]
        Restart=always
        RestartSec=2
  - name: package
    package: {names: [ovn-central, python3], without_starting: ["ovn*"]}
  - name: certificate
    certificate:
      authority: "{{ authority }}"
      path: /etc/ovn/central.crt
      privatekey_path: /etc/ovn/central.key
      ca_path: /etc/ovn/central-ca.crt
      subject_alt_name: ["{{ address }}"]
      days: 3650
  - name: options
    file:
      path: /etc/default/ovn-central
      mode: "0644"
      content: |
        # Written by Moorage, which undoes edits by hand.
        OVN_CTL_OPTS="--ovn-northd-nb-db={{ northbound }} --ovn-northd-sb-db={{ southbound }}
        {%- for db in ['nb', 'sb'] %} --db-{{ db }}-cluster-local-addr={{ address }} --db-{{ db }}-cluster-local-proto=ssl{% endfor %}
        {%- for part in ['nb-db', 'sb-db', 'northd'] %} --ovn-{{ part }}-ssl-key=/etc/ovn/central.key
        {{- ' ' }}--ovn-{{ part }}-ssl-cert=/etc/ovn/central.crt --ovn-{{ part }}-ssl-ca-cert=/etc/ovn/central-ca.crt{% endfor %}"
  - name: tool
    file: {path: &tool /usr/local/sbin/moorage-ovn, source: ovn_cluster.py, mode: "0755", secret: false}
  - name: found
    once: true
    command: {run: [*tool, found, "{{ address }}", "{{ cluster }}"], creates: /var/lib/ovn/ovnsb_db.db}
  - name: join
    command: {run: [*tool, join, "{{ address }}", "{{ cluster }}"], creates: /var/lib/ovn/ovnsb_db.db}
  - name: server
    barrier: true
    service:
      unit: ovn-central.service
      ready: {command: [*tool, ready], timeout: 5m}
      restart_on: [units, certificate, options]
  - name: settle
    barrier: true
    command: {run: [*tool, settle, "{{ cluster }}"], dry_run: [*tool, foresee, "{{ cluster }}"]}
