//! The command line and `muster.toml`, where they are wrong or find nothing.

use crate::sandbox::Sandbox;

#[test]
fn a_folder_without_tests_is_exit_5_and_stays_untouched() {
    let project = Sandbox::new(&[("notes.txt", "")]);
    project.muster(&[]).code(5).says("no tests were found");
    assert_eq!(project.json(&["run"]).code(5).document()["exit_code"], 5);
    project.muster(&["list"]).code(5);
    assert!(!project.path(".muster").exists());
}

#[test]
fn a_mistyped_key_is_exit_2_with_its_line_and_the_nearest_name() {
    let project = Sandbox::new(&[("muster.toml", "[test]\n\ntest-timeuot = '5s'\n")]);
    project.muster(&[]).code(2).says("muster.toml:3").says("did you mean `test-timeout`?");
    assert_eq!(project.json(&["list"]).code(2).document()["schema"], 1);
}

#[test]
fn a_setting_that_names_nothing_points_at_its_line() {
    let cases = [
        ("[test]\nrunner = 'pytset'", "muster.toml:2: there is no runner `pytset`"),
        ("[projects.api]\nroot = 'gone'", "muster.toml:2: `gone` is not a folder"),
        ("[projects.a]\nroot = '.'\ndepends-on = ['b']", "muster.toml:3: there is no project `b`"),
    ];
    for (config, complaint) in cases {
        Sandbox::new(&[("muster.toml", config)]).muster(&[]).code(2).says(complaint);
    }
}

#[test]
fn a_wrong_command_line_is_exit_2() {
    let project = Sandbox::new(&[]);
    project.muster(&["run", "--test-timeout", "soon"]).code(2).says("not a duration");
    project.muster(&["run", "--project", "api"]).code(2).says("no project `api`");
    project.muster(&["--with", "fast"]).code(2).says("no snippet `fast`");
    project.muster(&["-C", "gone"]).code(2).says("cannot enter gone");
    project.muster(&["lsit"]).code(2).says("list");
}

#[test]
fn an_unknown_framework_is_named_until_the_settings_skip_it() {
    let project = Sandbox::new(&[("app/build.gradle", ""), ("app/src/test/java/CartTest.java", "")]);
    project.muster(&[]).code(3).says("project app has Gradle tests");
    project.muster(&["doctor"]).code(3).says("[projects.app.test]");
    project.write("muster.toml", "[projects.app.test]\nskip = true");
    project.muster(&[]).code(5);
}
