description: libvirt on a compute host, with Ceph's key, and TLS for moving guests and for their consoles.

settings:
  address: {type: string, link: "{{ <module>_compute_host.address }}"}
  libvirt_authority: {type: string, link: "{{ <module>.libvirt_authority }}"}
  qemu_authority: {type: string, link: "{{ <module>.qemu_authority }}"}
  ceph_secret: {type: string, link: "{{ ceph.fsid }}"}
  ceph_key: {type: string, link: "{{ ceph.clients.<module>_disks.key }}"}
  key_path: {type: string, link: "/etc/libvirt/secrets/{{ self.ceph_secret }}.base64"}

listens: "{{ self.address }}:16514"

serial: 1
start_together: true
tasks:
  - name: package
    package:
      names: [libvirt-daemon-system, libvirt-daemon-driver-storage-rbd, qemu-system-x86, qemu-block-extra]
      without_starting: ["libvirtd*"]
  - name: libvirt_certificate
    certificate:
      authority: "{{ libvirt_authority }}"
      path: /etc/pki/libvirt/servercert.pem
      privatekey_path: /etc/pki/libvirt/private/serverkey.pem
      ca_path: /etc/pki/CA/cacert.pem
      # Both refuse a key that cannot encrypt.
      <<: &certificate {type: RSA, subject_alt_name: ["{{ address }}"], days: 3650}
  - name: qemu_certificate
    certificate:
      authority: "{{ qemu_authority }}"
      path: /etc/pki/qemu/server-cert.pem
      privatekey_path: /etc/pki/qemu/server-key.pem
      ca_path: /etc/pki/qemu/ca-cert.pem
      owner: libvirt-qemu
      <<: *certificate
  - name: as_client
    each: [libvirt/clientcert.pem, libvirt/private/clientkey.pem, qemu/client-cert.pem, qemu/client-key.pem]
    file: {path: "/etc/pki/{{ item }}", state: link, target: "/etc/pki/{{ item | replace('client', 'server') }}"}
  - name: secret
    file:
      path: /etc/libvirt/secrets/{{ ceph_secret }}.xml
      mode: "0600"
      content: |
        <secret ephemeral="no" private="yes">
          <uuid>{{ ceph_secret }}</uuid>
          <usage type="ceph"><name>{{ ceph_secret }}</name></usage>
        </secret>
  - name: key
    file: {path: "{{ key_path }}", content: "{{ ceph_key }}", mode: "0600"}
  - name: daemon_options
    # Firmware may give many hosts one id, and libvirt moves no guest between those.
    block: {path: /etc/libvirt/libvirtd.conf, content: 'host_uuid_source = "machine-id"'}
  - name: qemu_options
    block:
      path: /etc/libvirt/qemu.conf
      content: |
        default_tls_x509_verify = 1
        migrate_tls_force = 1
        vnc_tls = 1
        vnc_tls_x509_verify = 1
  - name: socket
    dropin:
      unit: libvirtd-tls.socket
      content: |
        [Socket]
        ListenStream=
        ListenStream={{ address }}:16514
        FreeBind=true
  - name: unit
    dropin:
      unit: libvirtd.service
      content: |
        [Unit]
        Wants=libvirtd-tls.socket
        After=libvirtd-tls.socket

        [Service]
        # Without Debian's --timeout, by which it ends when it is idle.
        ExecStart=
        ExecStart=/usr/sbin/libvirtd
  - name: daemon
    service:
      unit: libvirtd.service
      restart_on: [libvirt_certificate, secret, key, daemon_options, qemu_options, socket, unit]
