import pytest

import moorage.cloud
from moorage import InputError, MoorageError
from moorage.cloud import Forbidden, LoginFailed
from tests.lab.cloud.support import PREFIX, clear, lifecycle


@pytest.fixture(scope="module")
def admin(admin):
    yield admin
    clear(admin, ("users", "groups", "roles", "projects", "domains", "services"))


def log_in(like, **auth):
    (url,) = (setting.value for setting in like.settings() if setting.key == "auth.auth_url")
    return moorage.cloud.connect(auth={"auth_url": url, **auth})


def test_domains(admin, name):
    assert lifecycle(admin.domains, name, {"description": "a"}, {"description": "b"}).description == "b"
    admin.domains.create(name)
    admin.projects.create(name, domain=name)
    with pytest.raises(InputError, match=f"still has {name}"):
        admin.domains.delete(name)
    assert admin.domains.get(name).enabled


def test_a_bare_name_never_leads_a_write_to_another_domain(admin, name):
    admin.domains.create(name)
    theirs = admin.users.create(name, domain=name, email="theirs@example.org")
    assert not admin.users.delete(name).changed
    ours = admin.users.ensure(name, email="ours@example.org").resource
    assert (ours.domain_id, admin.users.get(theirs.id)) == ("default", theirs)
    assert not admin.users.ensure(name, domain=name, email="theirs@example.org").changed
    assert [admin.users.delete(each).resource.id for each in (name, theirs.id)] == [ours.id, theirs.id]


def test_projects(admin, cloud, name):
    project = lifecycle(admin.projects, name, {"domain": "default"}, {"enabled": False, "tags": ["t"]})
    assert (project.domain_id, project.enabled, project.tags) == ("default", False, ("t",))
    assert cloud.project_id in [each.id for each in cloud.projects.list()]


def test_users_groups_and_roles(admin, name):
    assert lifecycle(admin.users, name, {"password": "first-pw"}, {"email": "a@example.org"}).email == "a@example.org"
    assert lifecycle(admin.groups, name, {}, {"description": "d"}).description == "d"
    assert lifecycle(admin.roles, name, {}, {"description": "d"}).domain_id is None


def test_a_new_user_can_log_in_through_a_group(admin, name):
    project, user = admin.projects.create(name), admin.users.create(name, password="first-pw")
    admin.groups.create(name)
    assert [admin.groups.add_user(name, name).changed for _ in range(2)] == [True, False]
    assert [each.id for each in admin.groups.members(name)] == [user.id]
    grant = {"role": "member", "group": name, "project": name}
    assert [admin.grants.ensure(**grant).changed for _ in range(2)] == [True, False]
    admin.users.set_password(name, "second-pw")
    assert log_in(admin, user_id=user.id, password="second-pw", project_id=project.id).project_id == project.id
    with pytest.raises(LoginFailed) as refused:
        log_in(admin, user_id=user.id, password="first-pw", project_id=project.id).servers.list()
    assert "first-pw" not in str(refused.value)

    assert [admin.groups.remove_user(name, name).changed for _ in range(2)] == [True, False]
    (held,) = admin.grants.list(project=name)
    assert admin.grants.get(held.id) == held
    assert [admin.grants.delete(held).changed for _ in range(2)] == [True, False]
    on_domain = admin.grants.create(role="reader", user=name, domain="default")
    assert admin.grants.list(user=name) == [on_domain]


def test_a_refused_password_is_not_quoted(admin, name):
    with pytest.raises(MoorageError) as refused:
        admin.users.create(name * 20, password="quote-me-not")
    assert "quote-me-not" not in str(refused.value)


def test_services_and_endpoints(admin, name):
    assert lifecycle(admin.services, name, {"type": PREFIX}, {"description": "d"}).type == PREFIX
    admin.services.create(name, type=PREFIX)
    fields = {"service": name, "interface": "internal", "region": admin.region or None}
    actions = [admin.endpoints.ensure(url=f"http://127.0.0.1:{port}", **fields).action for port in (1, 1, 2)]
    assert actions == ["created", "unchanged", "updated"]
    (endpoint,) = admin.endpoints.list(service=name)
    assert endpoint.url == "http://127.0.0.1:2"
    assert [admin.endpoints.delete(endpoint.id).changed for _ in range(2)] == [True, False]


def test_application_credentials(cloud, name):
    lifecycle(cloud.application_credentials, name, {"roles": ["member"], "expires_at": "2099-01-01T00:00:00Z"})
    made = cloud.application_credentials.create(name)
    secret = made.secret.reveal()
    assert secret not in repr(made)
    client = log_in(cloud, application_credential_id=made.id, application_credential_secret=secret)
    assert client.project_id == cloud.project_id and client.flavors.list() == cloud.flavors.list()
    assert cloud.application_credentials.delete(name).changed


def test_policy_is_not_taken_for_quota(cloud, name):
    with pytest.raises(Forbidden) as refused:
        cloud.flavors.create(name, ram=1, vcpus=1, disk=1)
    assert (refused.value.status, refused.value.request_id[:4]) == (403, "req-")
