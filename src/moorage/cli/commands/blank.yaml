# Every YAML file in this directory is part of the site. `moorage check` reports any fault in them.
hosts:
  here: {connection: local}
  # web1: {address: 192.0.2.11, labels: [web], ssh: {user: ops}, sudo: true}

components:
  note:
    version: "1"
    placement: {hosts: [here]}
    settings:
      text: {type: string, default: Made by Moorage}
    tasks:
      - name: write
        file: {path: out/note.txt, content: "{{ note.text }} on {{ host.name }}\n"}
