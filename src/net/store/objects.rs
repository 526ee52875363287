//! Named, durable objects in a folder or on S3, behind calls that block. Any number of threads,
//! processes and hosts may share one place: nothing here locks it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{Error, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::error::StoreError;
use super::s3;

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone, Debug)]
pub(crate) struct Listed {
    /// As [`Objects::get`] takes it.
    pub(crate) name: String,
    pub(crate) bytes: u64,
    pub(crate) written: SystemTime,
}

/// Names are relative to the place, with `/` between folders.
#[derive(Clone, Debug)]
pub(crate) struct Objects {
    store: Arc<dyn ObjectStore>,
    /// As the user wrote it.
    place: PathBuf,
    is_on_disk: bool,
    runtime: Handle,
    /// The runtime's thread ends with the last clone.
    _running: Arc<oneshot::Sender<()>>,
}

impl Objects {
    /// `place` is a folder, which is made if it is missing, or `s3://BUCKET/PREFIX`.
    pub(crate) fn open(place: &Path) -> Result<Objects> {
        if !is_url(place) {
            let attempt = format_args!("cannot make the folder {}", place.display());
            make_folder(place).map_err(|error| StoreError::during(attempt, &error))?;
        }
        Objects::open_existing(place)
    }

    pub(crate) fn open_existing(place: &Path) -> Result<Objects> {
        let attempt = format!("cannot open {}", place.display());
        let store: Arc<dyn ObjectStore> = match as_url(place) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => s3::open(rest)
                .map(Arc::new)
                .map_err(|error| StoreError::during(&attempt, &*error))?,
            Some(_) => {
                let text = format_args!("{attempt}: give a folder, or s3://BUCKET/PREFIX");
                return Err(StoreError::new(text));
            }
            None => LocalFileSystem::new_with_prefix(place)
                .map(|disk| Arc::new(disk.with_fsync(true)))
                .map_err(|error| StoreError::during(&attempt, &error))?,
        };
        let (runtime, running) =
            start_runtime().map_err(|error| StoreError::during(&attempt, &error))?;
        let is_on_disk = !is_url(place);
        Ok(Objects { store, place: place.into(), is_on_disk, runtime, _running: Arc::new(running) })
    }

    pub(crate) fn place(&self) -> &Path {
        &self.place
    }

    pub(crate) fn is_on_disk(&self) -> bool {
        self.is_on_disk
    }

    /// The object's path or URL, for people.
    pub(crate) fn locate(&self, name: &str) -> String {
        self.place.join(name).display().to_string()
    }

    /// Readers see the old object or the whole new one. On a disk, the file and its folder have been
    /// synced when it returns.
    pub(crate) fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.run("write", name, async |store, key| store.put(&key, bytes.into()).await.map(drop))
    }

    /// Like [`Objects::put`], but gives false and changes nothing if the name is taken.
    pub(crate) fn create(&self, name: &str, bytes: Vec<u8>) -> Result<bool> {
        self.run("write", name, async |store, key| {
            match store.put_opts(&key, bytes.into(), PutMode::Create.into()).await {
                Err(Error::AlreadyExists { .. }) => Ok(false),
                written => written.map(|_| true),
            }
        })
    }

    /// None if there is no such object.
    pub(crate) fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.run("read", name, async |store, key| match store.get(&key).await {
            Err(Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?.bytes().await?.into())),
        })
    }

    /// The objects directly in `folder`, in the order of their names. The top is `""`.
    pub(crate) fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let found = self
            .run("list", folder, async |store, key| store.list_with_delimiter(Some(&key)).await)?;
        let listed = |it: ObjectMeta| Listed {
            name: it.location.into(),
            bytes: it.size,
            written: it.last_modified.into(),
        };
        let mut all: Vec<_> = found.objects.into_iter().map(listed).collect();
        all.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    /// An object that is gone already is no error.
    pub(crate) fn delete(&self, name: &str) -> Result<()> {
        self.run("delete", name, async |store, key| match store.delete(&key).await {
            Err(Error::NotFound { .. }) => Ok(()),
            deleted => deleted,
        })
    }

    /// Waits on a channel, since `block_on` panics in a caller that has a runtime of its own.
    fn run<T: Send + 'static, F>(
        &self,
        verb: &str,
        name: &str,
        call: impl FnOnce(Arc<dyn ObjectStore>, Key) -> F,
    ) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let failed = |error: &dyn std::error::Error| {
            StoreError::during(format_args!("cannot {verb} {}", self.locate(name)), error)
        };
        let key = Key::parse(name).map_err(|error| failed(&error))?;
        let (call, (answer, answered)) = (call(Arc::clone(&self.store), key), mpsc::channel());
        self.runtime.spawn(async move { answer.send(call.await).is_ok() });
        answered.recv().map_err(|error| failed(&error))?.map_err(|error| failed(&error))
    }
}

pub(crate) fn is_url(place: &Path) -> bool {
    as_url(place).is_some()
}

fn as_url(place: &Path) -> Option<(&str, &str)> {
    place.to_str()?.split_once("://")
}

/// A new folder is durable once its parent has been synced.
fn make_folder(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let missing = folder.ancestors().take_while(|it| !it.exists()).count();
    std::fs::create_dir_all(&folder)?;
    let mut parents = folder.ancestors().skip(1).take(if cfg!(unix) { missing } else { 0 });
    parents.try_for_each(|parent| File::open(parent)?.sync_all())
}

fn start_runtime() -> io::Result<(Handle, oneshot::Sender<()>)> {
    let runtime = Builder::new_current_thread().enable_all().thread_name("store-io").build()?;
    let (handle, (running, dropped)) = (runtime.handle().clone(), oneshot::channel());
    std::thread::Builder::new().name("store".into()).spawn(move || runtime.block_on(dropped))?;
    Ok((handle, running))
}
