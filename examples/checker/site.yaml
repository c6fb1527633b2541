# `hardware` has no tasks. Its schema stops the whole deployment, before any change, if a host falls short.
hosts:
  here: {connection: local}

components:
  hardware:
    version: "1"
    placement: {host_pattern: "*"}
    settings:
      memory_mib: {type: integer, minimum: 256, link: "{{ host.facts.memory.mib }}"}
      processors: {type: integer, minimum: 1, link: "{{ host.facts.processors.count }}"}

  app:
    version: "1"
    placement: {host_pattern: "*"}
    settings:
      workers: {type: integer, link: "{{ hardware.processors * 2 }}"}
    tasks:
      - name: config
        file: {path: out/app.conf, content: "workers={{ app.workers }}\n"}
