from tests.support import keys

SECRET = "correct-horse-battery"


def test_what_is_computed_from_a_secret_is_one_and_is_stored_encrypted(shop, own_home):
    password = shop.get("db.password", reveal=True)
    assert shop.get("app.dsn", host="web1") == "<secret>"
    assert password in shop.get("app.dsn", host="web1", reveal=True)
    assert len(password) == 32 and password.encode() not in shop.stored_bytes()
    assert shop.notices == [
        f"Made the key for secrets: {own_home / 'key'}. Back it up: without it they cannot be read."
    ]


def test_no_command_prints_a_secret(shop):
    outputs = [shop.run("set", "db.password", "--stdin", stdin=f"{SECRET}\n")]
    for words in (["render"], ["diff", 1, 2], ["history"], ["export"], ["explain", "app.dsn", "--host", "web1"]):
        outputs += [shop.run(*words), shop.run(*words, "--json")]
    shop.edit("secret: true, generate", "maxLength: 3, secret: true, generate")
    outputs.append(shop.run("check", status=2))
    assert all(SECRET not in ran.stdout + ran.stderr for ran in outputs)
    assert SECRET.encode() not in shop.stored_bytes()
    assert shop.get("db.password", reveal=True) == SECRET


def test_a_secret_in_the_files_is_not_stored_in_clear(box):
    box.write(f"""
        components: {{c: {{settings: {{a: {{secret: true, default: {SECRET}}}, b: {{secret: true}}}}}}}}
        values: [{{set: {{c.b: {SECRET}}}}}]
    """).commit()
    assert SECRET.encode() not in box.stored_bytes()
    assert box.commit()["revision"] == 1


def test_a_generated_value_stays_until_it_is_rotated(shop):
    first = shop.get("db.password", reveal=True)
    shop.edit("5432", "5433")
    shop.commit()
    assert shop.get("db.password", reveal=True) == first
    assert keys(shop.rotate("db.password")) == [("db.password", None)] + [("app.dsn", f"web{n}") for n in (1, 2, 3)]
    second = shop.get("db.password", reveal=True)
    shop.revert(1)
    assert shop.get("db.password", reveal=True) == second != first


def test_a_value_for_each_host(box):
    box.write("""
        hosts: {a: , b: }
        components: {c: {placement: {count: 2}, settings: {id: {generate: {kind: uuid, scope: host}}}}}
    """)
    assert box.render()["hosts"]["a"]["c"]["id"] == {"pending": "commit"}
    box.commit()
    assert box.get("c.id", host="a") != box.get("c.id", host="b")
    assert keys(box.rotate("c.id", host="b")) == [("c.id", "b")]


def test_check_without_secrets_needs_no_key(shop, own_home):
    shop.set({"db.password": SECRET, "db.port": 7})
    shop.write("components: {c: {settings: {t: {secret: true, from: {env: NOT_SET}}}}}", "more.yaml")
    (own_home / "key").unlink()
    shop.run("check", "--no-secrets")
    assert not (own_home / "key").exists()
    shop.edit("maximum: 65535", "minimum: 10")
    assert "less than the minimum" in shop.run("check", "--no-secrets", status=2).stderr
    assert "is missing" in shop.run("get", "db.password", "--reveal", status=1).stderr


def test_a_setting_that_becomes_secret(box):
    box.write(f"components: {{c: {{settings: {{a: {{default: {SECRET}}}}}}}}}").commit()
    box.edit("default:", "secret: true, default:")
    ran = box.run("commit")
    assert SECRET not in ran.stdout and "older revisions hold it in clear" in ran.stderr
    box.prune(1)
    assert SECRET.encode() not in box.stored_bytes()


def test_a_translators_result_is_secret_only_if_it_read_one(box):
    code = "class {0}(Translator):\n  def translate(self, inputs): return [inputs.own['{0}']]\n"
    box.write("from moorage.translators import Translator\n" + code.format("n") + code.format("pw"), "t.py")
    settings = "settings: {n: {default: 1}, pw: {generate: password}}"
    box.write(f"components: {{c: {{{settings}, translators: {{a: 't.py:n', b: 't.py:pw'}}}}}}").commit()
    assert (box.get("c.a"), box.get("c.b")) == ([1], "<secret>")
    assert box.check(secrets=False) == []


def test_a_value_in_place_of_a_generated_password_is_secret(box):
    box.write("settings: {pw: {generate: password}}", "used.yaml")
    box.write(f"components: {{c: {{use: used.yaml, settings: {{pw: {{default: {SECRET}}}}}}}}}")
    assert box.render()["site"]["c"]["pw"] == "<secret>"


def test_a_commit_that_renames_a_setting_and_makes_it_secret_shows_nothing_made_from_it(box):
    box.write(f'components: {{c: {{settings: {{a: {{default: {SECRET}}}, url: {{link: "x:{{{{ c.a }}}}"}}}}}}}}')
    box.commit()
    migration = 'version: "2", migrations: [{from: "1", rename: {a: b}}]'
    ran = box.write(f"components: {{c: {{{migration}, settings: {{b: {{secret: true, default: x}}}}}}}}").run("commit")
    assert SECRET not in ran.stdout
    assert "c.b becomes secret" in ran.stderr and "rotate it" in ran.stderr


def test_the_link_of_a_secret_setting_is_masked(box):
    box.write(f'components: {{c: {{settings: {{a: {{secret: true, link: "{SECRET}@{{{{ site.name }}}}"}}}}}}}}')
    box.commit()
    assert SECRET not in str(box.explain("c.a"))
    assert SECRET in box.explain("c.a", reveal=True)["origin"]["link"]
