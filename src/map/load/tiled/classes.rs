//! The defaults that a Tiled project gives to the properties of each class.

use std::collections::BTreeMap;

use super::model::Project;
use super::xml::parse_either;
use crate::map::load::common::{Draft, Files, Lookup, Properties};
use crate::map::load::error::{Parsed, quoted};

#[derive(Default)]
pub(super) struct Classes(BTreeMap<String, Properties>);

impl Classes {
    /// Those of the projects nearest to the map. No map names its project, so a broken one only warns.
    pub(super) fn find(files: &mut Files<'_>, draft: &mut Draft<'_>) -> Classes {
        let mut classes = Classes::default();
        for source in files.nearest("tiled-project") {
            if let Err(fault) = classes.add_project(&source, files) {
                let project = quoted(&source);
                draft
                    .warn(format!("the class defaults of project {project} are left out: {fault}"));
            }
        }
        classes
    }

    fn add_project(&mut self, source: &str, files: &mut Files<'_>) -> Parsed<()> {
        let Project { property_types, object_types_file } = files.read(source, parse_either)?;
        self.0.extend(property_types.into_iter().map(|it| (it.name, it.members)));
        if !object_types_file.is_empty() {
            let older = files.read(&Files::named_in(source, &object_types_file), parse_either);
            let older: Project = older.map_err(|fault| fault.within(quoted(&object_types_file)))?;
            for class in older.property_types {
                self.0.entry(class.name).or_insert(class.members);
            }
        }
        Ok(())
    }

    /// `own` and then `inherited`, and last the defaults of the class.
    pub(super) fn lookup<'a>(
        &'a self,
        class: Option<&'a str>,
        own: &'a Properties,
        [first, second]: [Option<&'a Properties>; 2],
    ) -> Lookup<'a> {
        let class = Lookup::new(class, own).class;
        Lookup {
            class,
            properties: [Some(own), first, second, class.and_then(|it| self.0.get(it))],
        }
    }
}
