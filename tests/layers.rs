//! Imports point one way: down the layers of `docs/architecture.md`, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// Each module's row in the document's table, so that the two cannot drift apart.
fn documented_layers(root: &Path) -> BTreeMap<String, usize> {
    let text = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let table = text.lines().skip_while(|line| !line.starts_with("| Layer |")).skip(2);
    let mut layers = BTreeMap::new();
    for (layer, row) in table.take_while(|line| line.starts_with('|')).enumerate() {
        let quoted = row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2);
        let modules = quoted.filter(|name| name.chars().all(|c| c.is_ascii_lowercase()));
        layers.extend(modules.map(|name| (name.to_string(), layer)));
    }
    layers
}

fn code_in(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code_in(&entry.unwrap().path())).collect();
    }
    let is_rust = path.extension().is_some_and(|extension| extension == "rs");
    let text = if is_rust { fs::read_to_string(path).unwrap() } else { String::new() };
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// The first name after each `crate::`. One that is no module is an export of the crate's root.
fn named_in(code: &str) -> BTreeSet<String> {
    let name = |rest: &str| rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    code.split("crate::").skip(1).map(name).collect()
}

fn imports(root: &Path) -> Imports {
    let paths = fs::read_dir(root.join("src")).unwrap().map(|entry| entry.unwrap().path());
    let named = paths.map(|path| (path.file_stem().unwrap().to_str().unwrap().to_string(), path));
    named
        .filter(|(name, _)| name != "lib" && name != "main")
        .map(|(name, path)| (name, named_in(&code_in(&path))))
        .collect()
}

fn faults(imports: &Imports, layers: &BTreeMap<String, usize>) -> Vec<String> {
    let (mut faults, top) = (Vec::new(), layers.values().max());
    for (module, used) in imports {
        let Some(layer) = layers.get(module) else {
            faults.push(format!("{module} is in no layer"));
            continue;
        };
        // The root exports from every layer but the last, so only that one may go through it.
        let above = used.iter().filter(|it| layers.get(*it).or(top) > Some(layer));
        faults.extend(above.map(|other| format!("{module} imports crate::{other}")));

        let mut reached: Vec<_> = used.iter().filter(|&other| other != module).collect();
        let mut next = 0;
        while let Some(&other) = reached.get(next) {
            let new = imports.get(other).into_iter().flatten().filter(|it| !reached.contains(it));
            reached.extend(new.collect::<Vec<_>>());
            next += 1;
        }
        if reached.contains(&module) {
            faults.push(format!("{module} is in a cycle"));
        }
    }
    faults
}

#[test]
fn imports_point_down_the_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(faults(&imports(root), &documented_layers(root)), Vec::<String>::new());
}

#[test]
fn an_import_from_above_and_a_cycle_are_noticed() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut imports = imports(root);
    imports.get_mut("cells").unwrap().extend(named_in("use crate::shard::Shard;"));
    let faults = faults(&imports, &documented_layers(root));
    assert!(faults.contains(&"cells imports crate::shard".to_string()), "{faults:?}");
    assert!(faults.contains(&"shard is in a cycle".to_string()), "{faults:?}");
}
