use: control_service.yaml

settings:
  project: {default: keystone}
  packages: {default: [keystone, python3-pymysql, python3-memcache]}
  apis: {default: {keystone: {port: 5000, wsgi: keystone-wsgi-public, threads: 4}}}
  config:
    link:
      fernet_tokens: {key_repository: /var/lib/keystone-keys/fernet-keys}
      fernet_receipts: {key_repository: /var/lib/keystone-keys/fernet-keys}
      credential: {key_repository: /var/lib/keystone-keys/credential-keys}
      cache:
        # A host's own cache would not hear of what another host revokes.
        enabled: "{{ members('<module>_control_host') | length == 1 }}"
        backend: oslo_cache.memcache_pool
        memcache_servers: "{{ self.cache }}"
  schema:
    default: |
      keystone-manage db_sync
      keystone-manage bootstrap
      keystone-manage credential_migrate --keystone-user keystone --keystone-group keystone
  schema_env:
    link:
      OS_BOOTSTRAP_PASSWORD: "{{ <module>.admin_password }}"
      OS_BOOTSTRAP_REGION_ID: "{{ <module>.region }}"
      OS_BOOTSTRAP_PUBLIC_URL: "{{ <module>.auth_url }}"
      OS_BOOTSTRAP_INTERNAL_URL: "{{ <module>.auth_url }}"
      # So that the script runs again for a new key.
      CREDENTIAL_KEY_DIGEST: "{{ <module>.credential_key | sha256 }}"
