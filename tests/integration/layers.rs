//! Tests the structure of `src`: imports point to lower layers and form no cycle, and only the CLI knows flags.
#![cfg(feature = "cli")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;
use walkdir::WalkDir;

use crate::common::{Sandbox, get_repo_path};

/// A top-level module may import only those before it. A `report` submodule is in the layer of `groups`.
const LAYERS: &str = "error base song ml text metadata dataset features genre similar albums mood input fetch report \
                      library melody tracks export groups cli fuzzing";

/// Returns the path relative to `src` and the code, without comment lines, of each source file.
fn read_sources() -> Vec<(String, String)> {
    let root = get_repo_path("src");
    let paths = WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read_source = |path: std::path::PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        (path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/"), code.join("\n"))
    };
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(read_source).collect()
}

fn read_library_sources() -> Vec<(String, String)> {
    read_sources().into_iter().filter(|(name, _)| !name.starts_with("cli/")).collect()
}

type ModulePath = Vec<String>;

/// Appends each path of the use tree at the start of `tokens` to `paths`, and returns the remaining tokens.
fn parse_use_tree<'a>(tokens: &'a [&str], prefix: &[String], paths: &mut Vec<ModulePath>) -> &'a [&'a str] {
    match tokens {
        ["{", rest @ ..] => {
            let mut rest = rest;
            while rest[0] != "}" {
                rest = parse_use_tree(rest, prefix, paths).trim_prefix(&[","]);
            }
            &rest[1..]
        }
        [name, "::", rest @ ..] if rest[0] != "<" => {
            parse_use_tree(rest, &[prefix, &[name.to_string()]].concat(), paths)
        }
        [name, "as", _, rest @ ..] | [name, rest @ ..] => {
            paths.push(prefix.iter().cloned().chain((*name != "self").then(|| name.to_string())).collect());
            rest
        }
        [] => tokens,
    }
}

/// Returns the modules that define the items which each module uses, outside its unit tests.
fn build_import_graph() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let to_module = |name: &str| -> ModulePath {
        name.trim_suffix(".rs").split('/').filter(|part| !["mod", "lib"].contains(part)).map(String::from).collect()
    };
    let sources = read_sources().into_iter().filter(|(name, _)| name != "main.rs" && !name.ends_with("tests.rs"));
    let sources: BTreeMap<ModulePath, String> = sources.map(|(name, code)| (to_module(&name), code)).collect();
    let (token_pattern, test_module) =
        (Regex::new(r"\w+|::|\S").unwrap(), Regex::new(r"cfg\(test\)\]\nmod \w+ \{").unwrap());
    let (mut used_paths, mut imports) = (Vec::new(), BTreeMap::new());
    for (module, code) in &sources {
        let code = test_module.split(code).next().unwrap();
        let tokens: Vec<&str> =
            ["", ""].into_iter().chain(token_pattern.find_iter(code).map(|token| token.as_str())).collect();
        for (index, &[before, previous, first, next]) in tokens.array_windows().enumerate() {
            let is_child = || sources.contains_key(&[&module[..], &[first.to_owned()]].concat());
            if next != "::" || previous == "::" || !(["crate", "super", "self"].contains(&first) || is_child()) {
                continue;
            }
            let mut paths = Vec::new();
            parse_use_tree(&tokens[index + 2..], &[], &mut paths);
            for path in paths {
                let mut absolute = module.clone();
                for part in path {
                    match part.as_str() {
                        "crate" => absolute.clear(),
                        "super" => drop(absolute.pop()),
                        "self" => {}
                        _ => absolute.push(part),
                    }
                }
                if previous == "use" {
                    imports.insert(
                        [&module[..], &absolute[absolute.len().saturating_sub(1)..]].concat(),
                        absolute.clone(),
                    );
                }
                // A re-export is a dependency of its users, not of the module that declares it.
                if previous != "use" || !["pub", ")"].contains(&before) {
                    used_paths.push((module, absolute));
                }
            }
        }
    }
    let mut graph: BTreeMap<_, BTreeSet<_>> = sources.keys().map(|module| (module.clone(), BTreeSet::new())).collect();
    for (module, mut path) in used_paths {
        let target = loop {
            let length = (0..=path.len()).rfind(|&length| sources.contains_key(&path[..length])).unwrap();
            match path.get(..=length).and_then(|item| imports.get(item)) {
                Some(imported) if *imported != path => path = imported.clone(),
                _ => break path[..length].to_vec(),
            }
        };
        graph.get_mut(module).unwrap().extend((target != *module).then_some(target));
    }
    graph
}

#[test]
fn modules_import_only_lower_layers() {
    let layers: Vec<&str> = LAYERS.split_whitespace().collect();
    let get_layer = |module: &ModulePath| {
        let name = if module[1..].iter().any(|part| part == "report") { "groups" } else { &module[0] };
        layers.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("add {name} to LAYERS"))
    };
    let graph = build_import_graph();
    let edges = graph.iter().flat_map(|(module, targets)| targets.iter().map(move |target| (module, target)));
    let edges: Vec<_> = edges.filter(|(module, target)| !module.is_empty() && !target.is_empty()).collect();
    let upward_edges = edges.iter().filter(|(module, target)| get_layer(module) < get_layer(target));
    let violations: Vec<String> =
        upward_edges.map(|(module, target)| format!("{} -> {}", module.join("::"), target.join("::"))).collect();
    assert!(edges.len() > 1000 && violations.is_empty(), "{violations:#?}");
}

#[test]
fn files_form_no_import_cycle() {
    let mut graph = build_import_graph();
    // Remove modules that import nothing or that nothing imports, until only cycles remain.
    loop {
        let imported: BTreeSet<ModulePath> = graph.values().flatten().cloned().collect();
        let remaining: BTreeSet<ModulePath> = graph.keys().cloned().collect();
        graph.retain(|module, targets| imported.contains(module) && !targets.is_disjoint(&remaining));
        if graph.len() == remaining.len() {
            break;
        }
    }
    assert!(graph.is_empty(), "{:#?}", graph.keys().map(|module| module.join("::")).collect::<Vec<_>>());
}

/// Reports are CLI output, so they may mention flags.
#[test]
fn library_does_not_reference_flags_or_clap() {
    let (flag_pattern, clap_pattern) = (Regex::new(r#"[ "`(]--[a-z]"#).unwrap(), Regex::new(r"\bclap::").unwrap());
    let sources = read_library_sources();
    let is_violation = |(name, code): &&(String, String)| {
        clap_pattern.is_match(code) || !name.contains("report") && flag_pattern.is_match(code)
    };
    let violations: Vec<&String> = sources.iter().filter(is_violation).map(|(name, _)| name).collect();
    assert!(sources.len() > 100 && violations.is_empty(), "write `Setting(…)` for a flag in {violations:?}");
}

#[test]
fn every_setting_in_messages_has_matching_flag() {
    let completions = Sandbox::new().run_cli(&["completions", "bash"]).assert_success().stdout;
    let words: Vec<&str> = completions.split([' ', '"']).collect();
    let (setting_pattern, mut checked_count) = (Regex::new(r#"\bSetting\("(\w+)"\)"#).unwrap(), 0);
    for (name, code) in read_library_sources() {
        for captures in setting_pattern.captures_iter(&code) {
            let flag = format!("--{}", captures[1].replace('_', "-"));
            assert!(words.contains(&&*flag), "{name} references the unknown flag {flag}");
            checked_count += 1;
        }
    }
    assert!(checked_count > 20);
}
