# Written by cephadm_export.py, with the classes of Ceph 20.2.4.
service_type: alertmanager
service_name: alertmanager
placement:
  count: 1
---
service_type: ceph-exporter
service_name: ceph-exporter
placement:
  host_pattern: '*'
spec:
  prio_limit: 5
  stats_period: 5
---
service_type: crash
service_name: crash
placement:
  host_pattern: '*'
---
service_type: grafana
service_name: grafana
placement:
  count: 1
spec:
  anonymous_access: true
  protocol: https
---
service_type: iscsi
service_id: disks
service_name: iscsi.disks
placement:
  count: 1
spec:
  api_password: admin
  api_port: 5000
  api_user: admin
  pool: rbd
---
service_type: mds
service_id: home
service_name: mds.home
placement:
  count: 2
---
service_type: mgr
service_name: mgr
placement:
  count: 2
---
service_type: mon
service_name: mon
placement:
  count: 5
---
service_type: nfs
service_id: files
service_name: nfs.files
placement:
  count: 1
---
service_type: node-exporter
service_name: node-exporter
placement:
  host_pattern: '*'
---
service_type: osd
service_name: osd
unmanaged: true
spec:
  filter_logic: AND
  objectstore: bluestore
---
service_type: osd
service_id: all-available-devices
service_name: osd.all-available-devices
placement:
  host_pattern: '*'
spec:
  data_devices:
    all: true
  filter_logic: AND
  objectstore: bluestore
---
service_type: prometheus
service_name: prometheus
placement:
  count: 1
---
service_type: rgw
service_id: org.west
service_name: rgw.org.west
placement:
  count_per_host: 2
  label: ceph
networks:
- 192.0.2.0/24
spec:
  config:
    rgw_enable_usage_log: 'true'
  rgw_exit_timeout_secs: 120
  rgw_frontend_port: 8080
  rgw_realm: org
  rgw_zone: west
