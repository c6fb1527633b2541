description: |
  An OpenStack cloud from Debian 13's packages: keystone, glance, placement, cinder, nova, and neutron with OVN. Its
  images, volumes and guests' disks are in the site's Ceph cluster. Hosts with the label `control` run the APIs, the
  database and the queue, and those with `compute` run guests. A host may have both.
  [Build a private cloud](../howto/openstack.md) shows a whole site.

settings:
  address:
    description: The virtual address of the APIs. It is a free IPv4 address in a network of the control hosts.
    type: string
    format: ipv4
    not: {pattern: "^(0|127)[.]"}
    x-cure: give one address with no prefix, such as 192.0.2.100, at which all hosts can reach it
  name:
    description: The name by which clients and hosts reach that address. It is in the catalog and in the certificate.
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9.-]*$"
    x-cure: give a bare name, such as cloud.example.org
    default_link: "{{ self.address }}"
  region:
    description: The name of its one region.
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$"
    default: RegionOne
  external_interface:
    description: >-
      The interface by which compute hosts reach the outside, as the physical network `external`. It must have no
      address. Without it, guests reach only each other.
    type: string
    pattern: "^[A-Za-z0-9_.-]{1,15}$"
    optional: true
  virt_type:
    description: "`qemu` emulates guests' processors, which is slow, for hosts that have no KVM."
    enum: [kvm, qemu]
    default: kvm
  datapath:
    description: >-
      With `netdev`, Open vSwitch forwards in userspace, which is slow, for kernels that lack its module. Several
      compute hosts then need a `tunnel_interface`.
    enum: [system, netdev]
    default: system
  tunnel_interface:
    description: For `netdev`, an interface with no address. It gets the host's `addresses.tunnel`, in a /24.
    type: string
    pattern: "^[A-Za-z0-9_.-]{1,15}$"
    optional: true
  mtu:
    description: That of the hosts' networks. Guests get 58 bytes less on their own networks.
    type: integer
    minimum: 1338
    maximum: 9216
    default: 1500
  workers:
    description: The processes of each API, scheduler and conductor on a control host. Each takes about 150 MiB.
    type: integer
    minimum: 1
    maximum: 64
    default: 2
  admin_password:
    description: The password of the user `admin`.
    <<: &password
      type: string
      pattern: "^[A-Za-z0-9_.+=@%/-]{12,72}$"
      x-cure: give 12 to 72 letters, digits and any of _.+=@%/-
    generate: password
  service_passwords:
    description: The password with which each service logs in to keystone.
    type: object
    merge: deep
    propertyNames:
      enum: [glance, placement, cinder, neutron, nova]
      x-cure: name glance, placement, cinder, neutron or nova
    additionalProperties: *password
    generate: {kind: password, each: "{{ ['glance', 'placement', 'cinder', 'neutron', 'nova'] }}"}
  fernet_key:
    description: Seals tokens. After `rotate`, tokens of the old key stay valid until they expire.
    <<: &key {type: string, pattern: "^[A-Za-z0-9]{32}$"}
    generate: password
  credential_key:
    description: Encrypts the credentials in keystone's database. After `rotate`, they are encrypted anew.
    <<: *key
    generate: password
  metadata_secret:
    description: Tells nova that a request for a guest's metadata comes from neutron.
    <<: *key
    generate: password
  authority:
    description: Signs the APIs' certificate.
    type: string
    generate: authority
  certificate:
    description: In place of that, a certificate of your own in PEM, followed by those of any intermediate authorities.
    type: string
    optional: true
  private_key:
    description: Its key in PEM, with no passphrase.
    type: string
    secret: true
    optional: true
  ca:
    description: >-
      The certificate by which clients and hosts trust the APIs. With a `certificate`, give that of its authority.
      Otherwise it is cut from `authority`, and so counts as a secret.
    type: string
    pattern: "-----BEGIN CERTIFICATE-----"
    not: {pattern: PRIVATE KEY}
    x-cure: give the text of a certificate in PEM, without a key; a setting reads a file with 'from'
    default_link: "{{ self.authority | regex_findall('-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----') | join('\\n') }}\n"
  ovn_authority:
    description: Signs the certificates by which neutron, OVN's databases and the compute hosts know each other.
    type: string
    generate: authority
  libvirt_authority:
    description: The same for the compute hosts' libvirt, which moves guests between them.
    type: string
    generate: authority
  qemu_authority:
    description: The same for a guest's memory while it moves, and for its console.
    type: string
    generate: authority
  auth_url:
    description: Keystone's address.
    type: string
    link: "https://{{ self.name }}:5000/v3"
  admin:
    description: The administrator's login, for the `cloud` of `resources` and `machines`.
    type: object
    link:
      auth:
        auth_url: "{{ self.auth_url }}"
        username: admin
        password: "{{ self.admin_password }}"
        project_name: admin
        user_domain_id: default
        project_domain_id: default
      region_name: "{{ self.region }}"
      cacert: "{{ self.ca }}"
  clouds_yaml:
    description: The same as a `clouds.yaml`, which expects `ca` in the file NAME-ca.pem.
    type: string
    link: "{{ {'clouds': {'<module>': self.admin | combine({'cacert': '<module>-ca.pem'})}} | to_nice_yaml(indent=2) }}"

checks:
  - that: members('<module>_keystone') | length > 0
    message: no host has the label control
    cure: give it to one host, or to three
  - about: certificate
    that: self.certificate is not defined or self.certificate | trust_fault(self.ca, self.name) != 'other authority'
    message: its certificate is not signed by its 'ca'
    cure: set <module>.ca to the certificate of that authority
  - about: name
    that: self.certificate is not defined or self.certificate | trust_fault(self.ca, self.name) != 'other name'
    message: its certificate is not for {{ self.name }}
    cure: set <module>.name to one that the certificate has
  - about: ca
    that: self.certificate is defined or self.authority | trust_fault(self.ca, '') != 'other authority'
    message: its 'ca' is not that of the authority that signs its certificate
    cure: give a 'certificate' too, or take 'ca' out
  - about: datapath
    that: >-
      self.datapath == 'system' or members('<module>_chassis') | length < 2
      or members('<module>_chassis') | selectattr('tunnel_interface', 'undefined') | list == []
    message: with netdev, guests on different hosts can reach each other only through a 'tunnel_interface'
    cure: name one
  - that: >-
      members('<module>_compute_host') | map(attribute='address') | unique | list | length
      == members('<module>_compute_host') | length
    message: several compute hosts have the same address
    cure: give each its own

components:
  <module>_control_host: {use: control_host.yaml, placement: &control {label: control}}
  <module>_proxy: {use: proxy.yaml, placement: *control}
  <module>_address:
    use: "moorage:keepalived"
    placement: *control
    after: [<module>_proxy]
    settings:
      addresses: {link: ["{{ <module>.address }}"]}
      check: {link: "{{ <module>_proxy.check }}"}
  <module>_database: {use: database.yaml, placement: *control}
  <module>_queue: {use: queue.yaml, placement: *control}
  <module>_cache:
    use: "moorage:memcached"
    placement: *control
    # Whoever can write to it can forge a token.
    settings: {socket: {default: true}}
    serial: 1
    start_together: true
  <module>_keys: {use: keys.yaml, placement: *control}
  <module>_keystone:
    use: keystone.yaml
    placement: *control
    after: [<module>_address, <module>_database, <module>_cache, <module>_keys]
  <module>_glance: {use: glance.yaml, placement: *control, after: [<module>_catalog, ceph]}
  <module>_placement: {use: placement.yaml, placement: *control, after: [<module>_catalog]}
  <module>_cinder: {use: cinder.yaml, placement: *control, after: [<module>_catalog, <module>_queue, ceph]}
  <module>_ovn: {use: ovn.yaml, placement: *control}
  <module>_neutron: {use: neutron.yaml, placement: *control, after: [<module>_catalog, <module>_queue, <module>_ovn]}
  <module>_nova: {use: nova.yaml, placement: *control, after: [<module>_placement, <module>_queue]}

  <module>_compute_host: {use: compute_host.yaml, placement: &compute {label: compute}}
  <module>_chassis: {use: chassis.yaml, placement: *compute, after: [<module>_ovn]}
  <module>_libvirt: {use: libvirt.yaml, placement: *compute}
  <module>_metadata: {use: metadata.yaml, placement: *compute, after: [<module>_chassis, <module>_neutron]}
  <module>_compute:
    use: compute.yaml
    placement: *compute
    after: [<module>_nova, <module>_libvirt, <module>_chassis, ceph]
  <module>_guests: {use: guests.yaml, placement: *compute, after: [<module>_compute, <module>_metadata]}

ceph:
  pools:
    <module>_images: {application: rbd}
    <module>_volumes: {application: rbd}
    <module>_guests: {application: rbd}
  clients:
    # Debian 13's Ceph knows only the older type of key.
    <module>_images:
      key_type: aes
      caps: {mon: profile rbd, osd: profile rbd pool=<module>_images, mgr: profile rbd pool=<module>_images}
    <module>_disks:
      key_type: aes
      caps:
        mon: profile rbd
        osd: profile rbd pool=<module>_volumes, profile rbd pool=<module>_guests, profile rbd-read-only pool=<module>_images
        mgr: profile rbd pool=<module>_volumes, profile rbd pool=<module>_guests

resources:
  <module>_catalog:
    after: [<module>_keystone]
    keep: true
    cloud: "{{ <module>.admin }}"
    projects:
      service: {}
    users:
      glance: {password: "{{ <module>.service_passwords.glance }}"}
      placement: {password: "{{ <module>.service_passwords.placement }}"}
      cinder: {password: "{{ <module>.service_passwords.cinder }}"}
      neutron: {password: "{{ <module>.service_passwords.neutron }}"}
      nova: {password: "{{ <module>.service_passwords.nova }}"}
    grants:
      glance: {user: glance, project: service, role: service}
      placement: {user: placement, project: service, role: service}
      cinder: {user: cinder, project: service, role: service}
      neutron: {user: neutron, project: service, role: service}
      nova: {user: nova, project: service, role: service}
      # Their policies still ask for an administrator where these three call each other.
      cinder_admin: {user: cinder, project: service, role: admin}
      neutron_admin: {user: neutron, project: service, role: admin}
      nova_admin: {user: nova, project: service, role: admin}
    services:
      glance: {type: image}
      placement: {type: placement}
      cinder: {type: volumev3}
      neutron: {type: network}
      nova: {type: compute}
    endpoints:
      glance: &glance {service: glance, interface: public, url: "https://{{ <module>.name }}:9292", region: &region "{{ <module>.region }}"}
      placement: &placement {service: placement, interface: public, url: "https://{{ <module>.name }}:8778", region: *region}
      cinder: &cinder {service: cinder, interface: public, url: "https://{{ <module>.name }}:8776/v3", region: *region}
      neutron: &neutron {service: neutron, interface: public, url: "https://{{ <module>.name }}:9696", region: *region}
      nova: &nova {service: nova, interface: public, url: "https://{{ <module>.name }}:8774/v2.1", region: *region}
      glance_internal: {<<: *glance, interface: internal}
      placement_internal: {<<: *placement, interface: internal}
      cinder_internal: {<<: *cinder, interface: internal}
      neutron_internal: {<<: *neutron, interface: internal}
      nova_internal: {<<: *nova, interface: internal}
