use: control_service.yaml

settings:
  project: {default: glance}
  path: {default: /etc/glance/glance-api.conf}
  packages: {default: [glance-api, python3-pymysql, python3-memcache, python3-rbd, qemu-utils]}
  apis: {default: {glance-api: {port: 9292, wsgi: glance-wsgi-api, threads: 4, streams: true}}}
  logins: {default: [keystone_authtoken]}
  directories: {default: [/var/lib/glance/staging, /var/lib/glance/tasks]}
  ceph_client: {default: <module>_images}
  ceph_key: {link: "{{ ceph.clients.<module>_images.key }}"}
  ceph_conf: {link: "{{ ceph.conf }}"}
  config:
    link:
      DEFAULT:
        enabled_backends: ceph:rbd
        # By this nova and cinder clone an image, and do not copy it.
        show_image_direct_url: true
        worker_self_reference_url: http://{{ self.address }}:9292
      paste_deploy: {flavor: keystone}
      glance_store: {default_backend: ceph}
      ceph:
        rbd_store_pool: <module>_images
        rbd_store_user: "{{ self.ceph_client }}"
        rbd_store_ceph_conf: "{{ self.prefix }}.ceph.conf"
      os_glance_staging_store: {filesystem_store_datadir: /var/lib/glance/staging}
      os_glance_tasks_store: {filesystem_store_datadir: /var/lib/glance/tasks}
  schema: {default: glance-manage --config-file /etc/glance/glance-api.conf db_sync}
