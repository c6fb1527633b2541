requires_ansible: ">=2.14.0"
action_groups:
  openstack: [
    application_credential, application_credential_info, availability_zone_info, baremetal_node, baremetal_node_action,
    baremetal_node_info, catalog_service, catalog_service_info, coe_cluster, coe_cluster_info, coe_cluster_template,
    coe_cluster_template_info, compute_flavor, compute_flavor_info, database_info, dns_zone, dns_zone_info, endpoint,
    endpoint_info, floating_ip, floating_ip_info, floating_ip_pool_info, group_assignment, identity_domain,
    identity_domain_info, identity_group, identity_group_info, identity_role, identity_role_info, identity_user,
    identity_user_info, image, image_download, image_info, keypair, keypair_info, lb_listener, lb_listener_info,
    lb_member, lb_pool, lb_pool_info, limit_info, loadbalancer, loadbalancer_info, network, networks_info, object,
    object_container, object_containers_info, object_download, object_info, port, port_info, project, project_info,
    quota, quota_info, recordset, recordset_info, role_assignment, role_assignment_info, router, router_interface,
    routers_info, security_group, security_group_info, security_group_rule, security_group_rule_info, server,
    server_action, server_console_info, server_group, server_group_info, server_info, server_metadata, server_snapshot,
    server_volume, share, share_access, share_info, stack, stack_info, subnet, subnets_info, sweep, volume,
    volume_backup, volume_backup_info, volume_backup_restore, volume_info, volume_snapshot, volume_snapshot_info,
    volume_type, volume_type_info
  ]
