site: {name: released}
hosts: {a: {connection: local}, b: {connection: local}}
components:
  app:
    placement: {hosts: [a]}
    settings:
      password: {generate: password}
    tasks:
      - {name: conf, file: {path: out/etc/conf, content: "password={{ app.password }}\n"}}
      - {name: data, file: {path: out/data, state: directory}}
      - {name: current, file: {path: out/current, state: link, target: data}}
      - {name: script, file: {path: out/script, source: script}}
      - {name: key, file: {path: out/key, source: key}}
      - {name: overwritten, file: {path: out/overwritten, content: ours}}
      - {name: equal, file: {path: out/equal, content: theirs}}
      - name: serve
        service: {run: [sleep, "600"], restart_on: [conf, data, current, script, key, overwritten, equal]}
  db:
    placement: {hosts: [a, b]}
    settings:
      id: {type: string, output: {task: init}}
    tasks:
      - {name: init, once: true, command: {run: [sh, -c, "echo {{ host.name }} | tee -a out/runs"]}}
