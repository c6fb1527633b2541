site: {name: kept}
hosts:
  here: {connection: local, labels: [web]}
components:
  db:
    settings:
      password: {type: string, generate: password}
      token: {type: string, secret: true, default: first token}
      certificate: {type: string, link: "{{ site.name }} {{ 'long ' * 60000 }}"}
  app:
    version: "2.1"
    placement: {label: web}
    settings:
      workers: {type: integer, default: 4}
      title: {type: string, default: Crème brûlée}
      limits: {type: object, merge: deep, default: {files: 1024, ratio: 0.5, debug: false, note: null}}
      dsn: {type: string, link: "pg://app:{{ db.password }}@{{ host.name }}"}
      greeting: {type: string, output: {task: greet}}
    translators: {ini: "ini.py:Config"}
    tasks:
      - {name: config, file: {path: app.ini, input: ini}}
      - {name: note, file: {path: note, template: note.j2}}
      - {name: greet, command: {run: [echo, hello]}}
      - {name: fail, command: {run: ["false"]}}
values:
  - {label: web, set: {app.workers: 8}}
