use super::{MEETING, notes, project};
use crate::sandbox::Sandbox;

const MANAGE: &str = "
    import os, sys
    os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')
    from django.core.management import execute_from_command_line
    execute_from_command_line(sys.argv)
    ";

const MIGRATION: &str = "
    from django.db import migrations
    class Migration(migrations.Migration):
        dependencies = [('auth', '0012_alter_user_first_name_max_length')]
        operations = [migrations.RunSQL(\"INSERT INTO auth_group (name) VALUES ('staff')\")]
    ";

const MEETS: &str = "
    from django.contrib.auth.models import Group
    from django.db import connection
    from django.test import TestCase
    from meeting import meet
    class T(TestCase):
        def test_it(self):
            Group.objects.create(name='buyers')
            meet(connection.settings_dict['NAME'])
            self.assertEqual(Group.objects.count(), 2)
    ";

fn site(database: &str, files: &[(&str, &str)]) -> Sandbox {
    let settings = format!(
        "INSTALLED_APPS = ['django.contrib.contenttypes', 'django.contrib.auth', 'shop']\n\
         DATABASES = dict(default=dict(ENGINE='django.db.backends.sqlite3', NAME='real.db', TEST=dict({database})))\n"
    );
    let site = [
        MEETING,
        ("manage.py", MANAGE),
        ("settings.py", &settings),
        ("shop/__init__.py", ""),
        ("shop/migrations/__init__.py", ""),
        ("shop/migrations/0001_staff.py", MIGRATION),
    ];
    project("plugins", &[&site, files].concat())
}

#[test]
fn each_worker_has_a_database_that_is_removed() {
    let pytest = ("pytest.ini", "[pytest]\nDJANGO_SETTINGS_MODULE = settings");
    for (config, names) in
        [(("README", ""), ["test_gw0.db", "test_gw1.db"]), (pytest, ["test.db_gw0", "test.db_gw1"])]
    {
        let sandbox = site("NAME='test.db'", &[config, ("shop/test_a.py", MEETS), ("shop/test_b.py", MEETS)]);
        let expected = [("shop/test_a.py::T::test_it", "passed"), ("shop/test_b.py::T::test_it", "passed")];
        sandbox.json(&["-j2"]).code(0).results(&expected);
        assert_eq!(notes(&sandbox), names);
        assert!(names.iter().chain(&["real.db"]).all(|name| !sandbox.path(name).exists()));
    }
}

#[test]
fn a_test_that_flushes_never_robs_another_of_the_first_data() {
    let tests = "
        import os
        from django.contrib.auth.models import Group
        from django.test import TestCase, TransactionTestCase, tag
        class Flushes(TransactionTestCase):
            def test_it(self): pass
        class Reads(TestCase):
            def test_crashes(self): os._exit(0)
            @tag('quick')
            def test_it(self): self.assertEqual(Group.objects.get().name, 'staff')
        ";
    let sandbox = site("", &[("shop/tests.py", tests), ("shop/test_more.py", tests)]);
    let counts = sandbox.json(&["-j2"]).code(1).document()["counts"].clone();
    assert_eq!((&counts["passed"], &counts["failed"]), (&4.into(), &2.into()));
    let tagged = sandbox.json(&["run", "--tag", "quick", "--", "shop.tests"]).code(0);
    tagged.results(&[("shop/tests.py::Reads::test_it", "passed")]);
}

#[test]
fn a_broken_migration_fails_the_run() {
    let sandbox = site("", &[("shop/tests.py", MEETS)]);
    sandbox.edit("shop/migrations/0001_staff.py", "auth_group", "absent");
    let expected = [("root::django", "setup"), ("shop/tests.py::T::test_it", "not_run")];
    sandbox.json(&[]).code(1).results(&expected).says("no such table: absent");
}

#[test]
fn an_app_without_manage_py_runs_as_its_own_command_does() {
    let tests = "
        from django.contrib.auth.models import Group
        from django.test import TestCase
        class T(TestCase):
            def test_it(self): self.assertEqual(Group.objects.get().name, 'staff')
        ";
    let script = "
        import django, settings, sys
        from django.test.runner import DiscoverRunner
        django.conf.settings.configure(**{name: value for name, value in vars(settings).items() if name.isupper()})
        django.setup()
        sys.exit(DiscoverRunner().run_tests(['shop']))
        ";
    let ways = [
        ("tox.ini", "[testenv]\ncommands = django-admin test --settings=settings"),
        ("runtests.py", script),
        ("tests/settings.py", "from settings import DATABASES, INSTALLED_APPS"),
    ];
    for way in ways {
        let sandbox = site("", &[way, ("shop/tests.py", tests)]);
        std::fs::remove_file(sandbox.path("manage.py")).unwrap();
        sandbox.json(&["-j2"]).code(0).results(&[("shop/tests.py::T::test_it", "passed")]);
    }
}
