//! Imports point one way: down the folders of `docs/architecture.md`, and never in a circle of files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::Visit;
use syn::{Item, UseTree, Visibility};

/// A path from the crate's root.
type Name = Vec<String>;
/// For each file, by its module's path, the files whose items it names.
type Imports = BTreeMap<Name, BTreeSet<Name>>;

/// The paths in one file, as written.
#[derive(Default)]
struct Source {
    used: Vec<Name>,
    /// A `pub use` only passes a name on, so it counts against whoever imports that name.
    passed_on: BTreeMap<String, Name>,
}

fn leaves(tree: &UseTree, mut path: Name) -> Vec<(String, Name)> {
    let mut ending_in = |ident: &syn::Ident| {
        path.extend((ident != "self").then(|| ident.to_string()));
        path.clone()
    };
    match tree {
        UseTree::Path(it) => leaves(&it.tree, [path, vec![it.ident.to_string()]].concat()),
        UseTree::Name(it) => vec![(it.ident.to_string(), ending_in(&it.ident))],
        UseTree::Rename(it) => vec![(it.rename.to_string(), ending_in(&it.ident))],
        UseTree::Glob(_) => vec![("*".into(), path)],
        UseTree::Group(it) => it.items.iter().flat_map(|it| leaves(it, path.clone())).collect(),
    }
}

impl Visit<'_> for Source {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(it) if matches!(it.vis, Visibility::Inherited) => {
                self.used.extend(leaves(&it.tree, Name::new()).into_iter().map(|it| it.1));
            }
            Item::Use(it) => self.passed_on.extend(leaves(&it.tree, Name::new())),
            // A file's own tests may use anything.
            Item::Mod(it) if it.ident == "tests" => {}
            _ => syn::visit::visit_item(self, item),
        }
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.used.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }
}

fn read(path: &Path, name: Name, sources: &mut BTreeMap<Name, Source>) {
    for path in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let mut name = name.clone();
        name.extend((stem != "mod" && stem != "lib").then(|| stem.to_string()));
        if path.is_dir() && stem != "generated" {
            read(&path, name, sources);
        } else if path.extension().is_some_and(|it| it == "rs") && stem != "main" {
            let file = syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap();
            sources.entry(name).or_default().visit_file(&file);
        }
    }
}

/// The file that defines what `path` names in the file `from`; none for another crate's item.
fn home(sources: &BTreeMap<Name, Source>, from: &[String], path: &[String]) -> Option<Name> {
    let Some((first, rest)) = path.split_first() else { return Some(from.to_vec()) };
    let child = [from, std::slice::from_ref(first)].concat();
    match (first.as_str(), sources.get(from)?.passed_on.get(first)) {
        ("crate", _) => home(sources, &[], rest),
        ("self", _) => home(sources, from, rest),
        ("super", _) => home(sources, from.split_last()?.1, rest),
        _ if sources.contains_key(&child) => home(sources, &child, rest),
        (_, Some(target)) if target[0] != *first => home(sources, from, &[target, rest].concat()),
        _ => Some(from.to_vec()),
    }
}

fn imports() -> Imports {
    let mut sources = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Name::new(), &mut sources);
    let homes = |(name, source): (&Name, &Source)| {
        let homes = source.used.iter().filter_map(|path| home(&sources, name, path));
        (name.clone(), homes.filter(|it| it != name && !it.is_empty()).collect())
    };
    sources.iter().filter(|(name, _)| !name.is_empty()).map(homes).collect()
}

/// The folders in the order of the document's table, so that the two cannot drift apart.
fn documented_folders() -> Vec<&'static str> {
    let text = include_str!("../docs/architecture.md");
    let table = text.lines().skip_while(|line| !line.starts_with("| Folder |")).skip(2);
    table.map_while(|row| row.strip_prefix("| `")?.split('`').next()).collect()
}

fn leads_to(imports: &Imports, from: &Name, to: &Name) -> bool {
    let (mut reached, mut open) = (BTreeSet::new(), vec![from]);
    while let Some(file) = open.pop() {
        open.extend(imports.get(file).into_iter().flatten().filter(|&it| reached.insert(it)));
    }
    reached.contains(to)
}

fn faults(imports: &Imports) -> Vec<String> {
    let folders = documented_folders();
    let layer = |file: &Name| folders.iter().position(|&folder| folder == file[0]);
    let mut faults = Vec::new();
    for (file, used) in imports {
        let name = file.join("/");
        faults.extend(layer(file).is_none().then(|| format!("{name} is in no layer")));
        for other in used {
            if layer(other) > layer(file) {
                faults.push(format!("{name} imports {} from above", other.join("/")));
            } else if leads_to(imports, other, file) {
                faults.push(format!("{name} imports {} in a circle", other.join("/")));
            }
        }
    }
    faults
}

#[test]
fn imports_point_down_and_never_in_a_circle() {
    assert_eq!(documented_folders().len(), 9);
    let faults = faults(&imports());
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn an_import_from_above_and_a_circle_are_noticed() {
    let name = |path: &str| path.split('/').map(String::from).collect::<Name>();
    let mut imports = imports();
    imports.get_mut(&name("base/geom")).unwrap().extend(["base/shape", "world/handle"].map(name));
    let faults = faults(&imports);
    for fault in ["base/shape in a circle", "world/handle from above"] {
        assert!(faults.contains(&format!("base/geom imports {fault}")), "{faults:#?}");
    }
}
