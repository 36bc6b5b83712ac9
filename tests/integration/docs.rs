//! Checks the examples and links in the docs, the help text and the manual page.
#![cfg(feature = "cli")]
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::{BINARY_PATH, CommandOutput, Sandbox, get_repo_path, get_shared_path};

fn list_markdown_pages() -> Vec<PathBuf> {
    let directories = ["", "docs", "docs/tutorials", "models", "genres"]
        .map(|directory| fs::read_dir(get_repo_path(directory)).unwrap());
    let paths = directories.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// Concatenates the code blocks in `page` whose info string is one of `fences`.
fn extract_script(page: &Path, fences: &[&str]) -> String {
    let text = fs::read_to_string(page).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.filter(|(fence, _)| fences.contains(fence)).map(|(_, commands)| commands).collect()
}

/// Runs `script` in a sandbox with copies of `genres` and `examples`, and a symlink to `../shared`.
fn run_script(page: &Path, script: &str) {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(get_repo_path("../shared"), sandbox.get_path("shared")).unwrap();
    let setup_commands =
        format!("mkdir work && cd work && cp -R '{}' '{}' .\n", get_repo_path("genres"), get_repo_path("examples"));
    let path = format!("{}:{}", Path::new(BINARY_PATH).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = sandbox.build_process("bash");
    shell.args(["-ec", &(setup_commands + script)]).env("PATH", path).env("HOME", sandbox.get_path(""));
    let run = CommandOutput::from_command(&mut assert_cmd::Command::from_std(shell));
    assert_eq!(run.exit_code, 0, "{}: {}", page.display(), run.stderr);
}

#[test]
fn all_doc_examples_succeed() {
    let scripts: Vec<_> =
        list_markdown_pages().into_iter().map(|page| (extract_script(&page, &["sh"]), page)).collect();
    assert!(scripts.iter().filter(|(script, _)| script.contains("lyricknn")).count() >= 10);
    scripts.iter().for_each(|(script, page)| run_script(page, script));
}

#[test]
#[ignore = "needs ../shared and jq"]
fn all_doc_examples_with_shared_data_succeed() {
    get_shared_path("data");
    for page in list_markdown_pages().iter().filter(|page| !extract_script(page, &["sh shared"]).is_empty()) {
        run_script(page, &extract_script(page, &["sh", "sh shared"]));
    }
}

#[test]
fn all_relative_links_resolve() {
    for page in list_markdown_pages() {
        let text_outside_code: String = fs::read_to_string(&page).unwrap().split('`').step_by(2).collect();
        let targets = text_outside_code.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains(':')) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}

#[test]
fn all_help_pages_have_example() {
    let (sandbox, mut commands, mut command_count) = (Sandbox::new(), vec![String::new()], 0);
    while let Some(command) = commands.pop() {
        let help =
            sandbox.run_cli(&command.split_whitespace().chain(["--help"]).collect::<Vec<_>>()).assert_success().stdout;
        assert!(help.contains("Example") && help.contains(&format!("  lyricknn{command}")), "{command}: {help}");
        let command_lines =
            help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names =
            command_lines.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
        commands.extend(names.filter(|name| *name != "help").map(|name| format!("{command} {name}")));
        command_count += 1;
    }
    assert!(command_count > 20);
}

#[test]
fn misspelled_argument_gets_suggestion() {
    let sandbox = Sandbox::new();
    sandbox.run_cli(&["clasify"]).assert_exit(2, &["classify"]);
    sandbox.run_cli(&["classify", "--method", "cosin"]).assert_exit(2, &["similar", "cosine"]);
    sandbox.run_cli(&["train", "-o", "x", "--language", "portugese"]).assert_exit(2, &["Portuguese"]);
}

#[test]
fn completions_and_manual_are_complete_and_current() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(sandbox.run_cli(&["completions", shell]).assert_success().stdout.contains("min-confidence"));
    }
    let manual = sandbox.run_cli(&["man"]).assert_success().stdout;
    assert!(manual.contains("LYRICKNN MELODY SEARCH"));
    let committed_manual = fs::read_to_string(get_repo_path("docs/lyricknn.1")).unwrap();
    assert!(manual == committed_manual, "run `lyricknn man > docs/lyricknn.1`");
}
