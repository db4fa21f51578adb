//! Which data folder a command means, and as which user it opens it.

use std::{
    fs::File,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use nix::unistd::{Gid, Uid, getegid, geteuid, setegid, seteuid};

use super::exit::Exit;
use crate::{
    app::cannot_open,
    config::DataDir,
    folder::Folder,
    store::{FileDisk, StoreError},
};

const SERVICE_FOLDER: &str = "/var/lib/chatspool";

#[derive(Clone)]
pub struct Place {
    pub folder: Folder,
    /// This user has no store, and most likely means the system service's, which is not theirs to open.
    pub is_beside_service: bool,
}

impl Place {
    pub fn find(flag: &DataDir) -> anyhow::Result<Self> {
        let is_named = flag.data_dir.is_some() || std::env::var_os("STATE_DIRECTORY").is_some();
        Ok(Self::choose(flag.path()?, (!is_named).then_some(Path::new(SERVICE_FOLDER)), geteuid()))
    }

    fn choose(own: PathBuf, service: Option<&Path>, user: Uid) -> Self {
        let own = Folder(own);
        match service.and_then(|path| Some((path, path.metadata().ok()?.uid()))) {
            Some((path, owner)) if user.is_root() || user.as_raw() == owner => {
                Self { folder: Folder(path.into()), is_beside_service: false }
            }
            service => Self { is_beside_service: service.is_some() && !own.store_file().exists(), folder: own },
        }
    }

    pub fn no_store(&self) -> anyhow::Error {
        match self.is_beside_service {
            true => Exit::Denied.because(format!(
                "the store in {SERVICE_FOLDER} belongs to the chatspool service. Run this with sudo, or give --server \
                 and --token. For a store of your own, give --data-dir {}",
                self.folder.0.display()
            )),
            false => Exit::NotFound.because(format!(
                "there is no store in {} yet. Tail, fetch or follow something first, or give --data-dir or --server",
                self.folder.0.display()
            )),
        }
    }

    /// Opens the store without making one. `None` if another process has it.
    pub fn lock_store(&self, writable: bool) -> anyhow::Result<Option<Arc<FileDisk>>> {
        let path = self.folder.store_file();
        if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return Err(self.no_store());
        }
        let file = File::options().read(true).write(writable).open(path);
        self.unless_locked(file.map_err(StoreError::from).and_then(FileDisk::lock))
    }

    pub fn lock_or_create_store(&self) -> anyhow::Result<Option<Arc<FileDisk>>> {
        if self.is_beside_service {
            return Err(self.no_store());
        }
        self.unless_locked(FileDisk::open_or_create(&self.folder.0))
    }

    /// For the commands that cannot go through a server.
    pub fn take_store(&self, writable: bool) -> anyhow::Result<Arc<FileDisk>> {
        self.lock_store(writable)?.with_context(|| {
            let advice = "This command needs the server stopped";
            format!("{}: another process has it open. {advice}", cannot_open(&self.folder))
        })
    }

    fn unless_locked(&self, disk: Result<Arc<FileDisk>, StoreError>) -> anyhow::Result<Option<Arc<FileDisk>>> {
        if let Err(StoreError::Locked) = disk {
            return Ok(None);
        }
        let disk = disk.with_context(|| cannot_open(&self.folder))?;
        // A dead server's address would look alive for as long as this lock is held.
        self.folder.withdraw();
        Ok(Some(disk))
    }

    /// Makes root the folder's owner until the result is dropped, so that it leaves no file that the owner cannot
    /// open. Files named on the command line are opened before this, and put in place after.
    pub fn act_as_owner(&self) -> anyhow::Result<Option<AsOwner>> {
        let owner = self.folder.0.metadata().ok().filter(|folder| geteuid().is_root() && folder.uid() != 0);
        let Some(owner) = owner else { return Ok(None) };
        let guard = AsOwner { root_group: getegid() };
        setegid(Gid::from_raw(owner.gid()))
            .and_then(|()| seteuid(Uid::from_raw(owner.uid())))
            .with_context(|| format!("cannot become the owner of {}", self.folder.0.display()))?;
        Ok(Some(guard))
    }
}

pub struct AsOwner {
    root_group: Gid,
}

impl Drop for AsOwner {
    fn drop(&mut self) {
        let _ = seteuid(Uid::from_raw(0)).and_then(|()| setegid(self.root_group));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_services_folder_is_for_root_and_its_owner_and_others_are_told_of_it() {
        let (own, service) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let choose = |service: &Path, user| {
            let place = Place::choose(own.path().into(), Some(service), Uid::from_raw(user));
            (place.folder.0, place.is_beside_service)
        };
        let (owner, stranger) = (geteuid().as_raw(), geteuid().as_raw() + 1);
        assert_eq!(choose(service.path(), 0), (service.path().into(), false));
        assert_eq!(choose(service.path(), owner), (service.path().into(), false));
        assert_eq!(choose(service.path(), stranger), (own.path().into(), true));
        assert_eq!(choose(&service.path().join("absent"), 0), (own.path().into(), false));

        File::create(Folder(own.path().into()).store_file()).unwrap();
        assert_eq!(choose(service.path(), stranger), (own.path().into(), false));
    }
}
