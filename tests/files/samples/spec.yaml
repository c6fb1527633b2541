service_type: osd
service_id: hybrid
placement:
  hosts:
    - h1
    - h2
unmanaged: false
spec:
  data_devices:
    rotational: 1
    size: "1TB:"
    limit: 4
    model: Exos X16
  db_devices:
    rotational: 0
  encrypted: true
  db_slots: 4
  block_db_size: 60G
