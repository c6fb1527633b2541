use: control_service.yaml

settings:
  project: {default: cinder}
  packages:
    default: [cinder-api, cinder-scheduler, cinder-volume, open-iscsi, ceph-common, python3-pymysql, python3-memcache]
  apis: {default: {cinder-api: {port: 8776, wsgi: cinder-wsgi}}}
  daemons: {default: {cinder-scheduler: {}, cinder-volume: {}}}
  logins: {default: [keystone_authtoken, service_user, nova]}
  ceph_client: {default: <module>_disks}
  ceph_key: {link: "{{ ceph.clients.<module>_disks.key }}"}
  ceph_conf: {link: "{{ ceph.conf }}"}
  locks_in_database: {default: true}
  config:
    link:
      DEFAULT:
        my_ip: "{{ self.address }}"
        state_path: /var/lib/cinder
        enabled_backends: ceph
        # Any host then serves any volume.
        cluster: <module>
      service_user: {send_service_user_token: true}
      nova: {interface: internal}
      ceph:
        volume_driver: cinder.volume.drivers.rbd.RBDDriver
        volume_backend_name: ceph
        rbd_pool: <module>_volumes
        rbd_user: "{{ self.ceph_client }}"
        rbd_ceph_conf: "{{ self.prefix }}.ceph.conf"
        rbd_secret_uuid: "{{ ceph.fsid }}"
        report_discard_supported: true
  schema: {default: cinder-manage db sync}
