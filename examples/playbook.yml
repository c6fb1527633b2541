# ansible-playbook examples/playbook.yml -e cloud=mycloud -e image=debian-12 [-e state=absent]
# It moves to or from openstack.cloud by changing the collection's name.
- hosts: localhost
  gather_facts: false
  vars: {label: shop, pool: public, ram: 64, state: present}
  module_defaults:
    group/moorage.moorage.openstack: {cloud: "{{ cloud }}"}
  tasks:
    - when: state == "present"
      block:
        - moorage.moorage.network: {name: "{{ label }}"}
          register: made
        - moorage.moorage.subnet: {name: "{{ label }}", network: "{{ made.network.id }}", cidr: 10.79.0.0/24}
        - moorage.moorage.router: {name: "{{ label }}", network: "{{ pool }}", interfaces: ["{{ label }}"]}
        - moorage.moorage.security_group: {name: "{{ label }}"}
        - moorage.moorage.security_group_rule:
            {security_group: "{{ label }}", protocol: tcp, port_range_min: 22, port_range_max: 22}
        - moorage.moorage.compute_flavor_info: {ram: ">={{ ram }}"}
          register: fitting
        - moorage.moorage.server:
            name: "{{ label }}"
            image: "{{ image }}"
            flavor: "{{ (fitting.flavors | sort(attribute='ram') | first).id }}"
            network: "{{ label }}"
            security_groups: ["{{ label }}"]
            meta: {role: front}
        - moorage.moorage.volume: {name: "{{ label }}", size: 1}
        - moorage.moorage.server_volume: {server: "{{ label }}", volume: "{{ label }}"}
        - moorage.moorage.server_info: {name: "{{ label }}"}
          register: found
        - ansible.builtin.debug:
            msg: "{{ found.servers | map(attribute='addresses') | map(attribute=label) | flatten | map(attribute='addr') }}"

    - when: state == "absent"
      block:
        - moorage.moorage.server: {name: "{{ label }}", state: absent, delete_ips: true}
        - moorage.moorage.volume: {name: "{{ label }}", state: absent}
        - moorage.moorage.security_group: {name: "{{ label }}", state: absent}
        - moorage.moorage.router: {name: "{{ label }}", state: absent}
        - moorage.moorage.network: {name: "{{ label }}", state: absent}
