use: service.yaml

settings:
  project: {default: nova}
  path: {default: /etc/nova/nova-compute.conf}
  address: {link: "{{ <module>_compute_host.address }}"}
  packages: {default: [nova-compute-kvm, ceph-common, xorriso]}
  daemons: {default: {nova-compute: {}}}
  logins: {default: [service_user, neutron, placement, cinder]}
  ceph_client: {default: <module>_disks}
  ceph_key: {link: "{{ ceph.clients.<module>_disks.key }}"}
  ceph_conf: {link: "{{ ceph.conf }}"}
  config:
    link:
      DEFAULT:
        my_ip: "{{ self.address }}"
        state_path: /var/lib/nova
        compute_driver: libvirt.LibvirtDriver
        resume_guests_state_on_host_boot: true
        mkisofs_cmd: xorrisofs
      service_user: {send_service_user_token: true}
      libvirt:
        virt_type: "{{ <module>.virt_type }}"
        cpu_mode: "{{ 'host-model' if <module>.virt_type == 'kvm' else 'none' }}"
        images_type: rbd
        images_rbd_pool: <module>_guests
        images_rbd_ceph_conf: "{{ self.prefix }}.ceph.conf"
        rbd_user: "{{ self.ceph_client }}"
        rbd_secret_uuid: "{{ ceph.fsid }}"
        disk_cachemodes: network=writeback
        hw_disk_discard: unmap
        live_migration_scheme: tls
        live_migration_with_native_tls: true
        live_migration_inbound_addr: "{{ self.address }}"
        live_migration_permit_auto_converge: true
      vnc:
        server_listen: "{{ self.address }}"
        server_proxyclient_address: "{{ self.address }}"
        novncproxy_base_url: https://{{ <module>.name }}:6080/vnc_lite.html
