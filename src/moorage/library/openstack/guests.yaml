description: A compute host's part in the cloud. Its guests move to the others before it reboots or leaves.

settings:
  options_path: {type: string, link: "{{ <module>_compute.path }}"}
  key_path: {type: string, link: "{{ <module>_libvirt.key_path }}"}

serial: 1
tasks:
  - name: tool
    file: {path: &tool /usr/local/sbin/moorage-guests, source: guests.py, mode: "0755", secret: false}
  - name: known
    command: {run: [*tool, "{{ options_path }}", await_known], timeout: 6m}
  - name: guests
    drain:
      run: [*tool, "{{ options_path }}", drain]
      resume: [*tool, "{{ options_path }}", resume]
      leave: [*tool, "{{ options_path }}", leave]
      timeout: 6h
  - name: ceph_key
    command:
      run: [*tool, "{{ options_path }}", renew, "{{ key_path }}"]
      dry_run: [*tool, "{{ options_path }}", foresee_renewal, "{{ key_path }}"]
      timeout: 6h
