clouds:
  mine:
    region_name: Zürich
    verify: false
    api_timeout: 30
    identity_api_version: 3
    auth:
      auth_url: https://keystone.example:5000/v3
      username: zoë
      password: "0123 pass"
      project_name: demo
      user_domain_name: Default
    networks:
      - name: public
        routes_externally: true
