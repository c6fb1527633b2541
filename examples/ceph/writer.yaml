components:
  writer:
    version: "1"
    placement: {hosts: [h3]}
    after: [ceph]
    settings:
      conf:    {type: string, link: "{{ ceph.conf }}"}
      keyring: {type: string, link: "{{ ceph.clients.writer.keyring }}"}
      note:    {type: string, default: Hello from Moorage}
    tasks:
      - name: conf
        file: {path: /etc/writer.conf, content: "{{ writer.conf }}"}
      - name: keyring
        file: {path: /etc/writer.keyring, mode: "0600", content: "{{ writer.keyring }}"}
      - name: write
        command:
          run: [rados, --conf, /etc/writer.conf, --keyring, /etc/writer.keyring, --id, writer, --pool, notes, put, greeting, "-"]
          stdin: "{{ writer.note }}\n"
