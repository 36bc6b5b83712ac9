//! Helpers for running the real binary.
#![allow(dead_code, reason = "each test file uses some of them")]

pub mod audio;
pub mod browser;
pub mod json;
pub mod lrclib;
pub mod songs;
pub mod tables;

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

/// A temporary working directory with its own cache and state directories.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn get_path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Returns a command that runs `program` in the sandbox directory. Its LRCLIB server and its proxy are a local mock.
    pub fn build_process(&self, program: &str) -> std::process::Command {
        let mut process = std::process::Command::new(program);
        process
            .current_dir(self.0.path())
            .env_remove("LYRICKNN_MODEL")
            .env("XDG_CACHE_HOME", self.get_path(".cache"))
            .env("XDG_STATE_HOME", self.get_path(".state"))
            .envs(
                ["LYRICKNN_LRCLIB_URL", "ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"]
                    .map(|name| (name, &lrclib::EMPTY_SERVER.url)),
            )
            .envs(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1")));
        process
    }

    pub fn build_command(&self, args: &[&str]) -> Command {
        let mut command = Command::from_std(self.build_process(BINARY_PATH));
        command.args(args);
        command
    }

    pub fn run_cli(&self, args: &[&str]) -> CommandOutput {
        CommandOutput::from_command(&mut self.build_command(args))
    }
}

pub const BINARY_PATH: &str = env!("CARGO_BIN_EXE_lyricknn");

#[derive(Debug)]
pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    pub fn from_command(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            exit_code: output.status.code().expect("the process was terminated by a signal"),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert_eq!(self.exit_code, 0, "{self:?}");
        self
    }

    /// Asserts that the process returned `exit_code` and that standard error contains each of `expected_fragments`.
    #[track_caller]
    pub fn assert_exit(self, exit_code: i32, expected_fragments: &[&str]) -> Self {
        assert_eq!(self.exit_code, exit_code, "{self:?}");
        assert!(
            expected_fragments.iter().all(|fragment| self.stderr.contains(fragment)),
            "{expected_fragments:?} not in {self:?}"
        );
        self
    }

    /// Parses standard output as JSON Lines.
    pub fn parse_json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Resolves `path` relative to the repository root.
pub fn get_repo_path(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Resolves `path` relative to `../shared`, for tests marked `#[ignore]`.
pub fn get_shared_path(path: &str) -> String {
    let path = get_repo_path(&format!("../shared/{path}"));
    assert!(Path::new(&path).exists(), "{path} is missing");
    path
}
