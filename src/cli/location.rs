//! Which data folder a command means, and as which user it opens it.

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use nix::unistd::{Gid, Uid, getegid, geteuid, setegid, seteuid};

use super::{exit::Exit, service_settings};
use crate::{
    app::cannot_open,
    config::DataDir,
    folder::Folder,
    store::{FileDisk, StoreError},
};

const SERVICE_FOLDER: &str = "/var/lib/chatspool";
const DATABASE_VARIABLE: &str = "CHATSPOOL_DATABASE_URL";
const NEEDS_NODE: &str = "Start a node here, or name one with --server and --token";
const NEEDS_FILE: &str = "This command works only on a store's file, such as `chatspool backup` writes";

#[derive(Clone)]
pub struct Location {
    pub folder: Folder,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// This user's default.
    Own,
    Named,
    Service,
    /// The system service's, by its settings. Unlike the default, systemd neither makes it nor mends its owner.
    MovedService,
    /// This user has no store, and most likely means the system service's, which is not theirs to open.
    BesideService,
}

impl Location {
    pub fn find(flag: &DataDir) -> anyhow::Result<Self> {
        let path = flag.path()?;
        let service = Path::new(SERVICE_FOLDER);
        let kind = match flag.data_dir {
            _ if path == service => Kind::Service,
            _ if service_settings::is_under_systemd() => Kind::Named,
            Some(_) if service_settings::folder().is_some_and(|moved| moved == path) => Kind::MovedService,
            Some(_) => Kind::Named,
            None => return Ok(Self::choose(path, service, geteuid())),
        };
        Ok(Self { folder: Folder(path), kind })
    }

    fn choose(own: PathBuf, service: &Path, user: Uid) -> Self {
        let own = Folder(own);
        match service.metadata().map(|folder| folder.uid()) {
            Ok(owner) if user.is_root() || user.as_raw() == owner => {
                Self { folder: Folder(service.into()), kind: Kind::Service }
            }
            Ok(_) if !own.store_file().exists() => Self { folder: own, kind: Kind::BesideService },
            _ => Self { folder: own, kind: Kind::Own },
        }
    }

    pub fn belongs_to_service(&self) -> bool {
        matches!(self.kind, Kind::Service | Kind::MovedService)
    }

    pub fn is_beside_service(&self) -> bool {
        self.kind == Kind::BesideService
    }

    /// What to type for a server on this folder, and on no other.
    pub fn start_command(&self) -> String {
        match self.kind {
            Kind::Own => "chatspool serve".into(),
            Kind::Named => format!("chatspool serve --data-dir {}", self.folder.0.display()),
            Kind::Service | Kind::MovedService | Kind::BesideService => "sudo systemctl start chatspool".into(),
        }
    }

    pub fn no_store(&self) -> anyhow::Error {
        match self.is_beside_service() {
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

    /// Whether the store is in a database, so that any file in the folder is not the one that is meant.
    pub fn is_of_a_cluster(&self) -> bool {
        std::env::var_os(DATABASE_VARIABLE).is_some_and(|url| !url.is_empty()) || self.folder.has_node()
    }

    fn refuse_cluster(&self, advice: &str) -> anyhow::Result<()> {
        let why = match self.folder.has_node() {
            true => format!("a node of a cluster is running on {}", self.folder.0.display()),
            false => format!("{DATABASE_VARIABLE} is set"),
        };
        match self.is_of_a_cluster() {
            true => Err(Exit::Usage.because(format!("{why}, so the store is in PostgreSQL. {advice}"))),
            false => Ok(()),
        }
    }

    /// Opens the store without making one. `None` if another process has it.
    pub fn lock_store(&self, writable: bool) -> anyhow::Result<Option<Arc<FileDisk>>> {
        self.refuse_cluster(NEEDS_NODE)?;
        let path = self.folder.store_file();
        if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return Err(self.no_store());
        }
        self.unless_locked(FileDisk::open(&path, writable))
    }

    pub fn lock_or_create_store(&self) -> anyhow::Result<Option<Arc<FileDisk>>> {
        self.refuse_cluster(NEEDS_NODE)?;
        if self.is_beside_service() {
            return Err(self.no_store());
        }
        self.unless_locked(FileDisk::open_or_create(&self.folder.0))
    }

    /// For the commands that cannot go through a server.
    pub fn take_store(&self, writable: bool) -> anyhow::Result<Arc<FileDisk>> {
        self.refuse_cluster(NEEDS_FILE)?;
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
        self.folder.remove_address();
        Ok(Some(disk))
    }

    /// Makes root the folder's owner until the result is dropped, so that it leaves no file that the owner cannot
    /// open. Files named on the command line are opened before this, and put in place after.
    pub fn act_as_owner(&self) -> anyhow::Result<Option<AsOwner>> {
        let owner = self.folder.0.metadata().ok().filter(|folder| geteuid().is_root() && folder.uid() != 0);
        self.check_ownership(owner.is_some())?;
        let Some(owner) = owner else { return Ok(None) };
        let guard = AsOwner { root_group: getegid() };
        setegid(Gid::from_raw(owner.gid()))
            .and_then(|()| seteuid(Uid::from_raw(owner.uid())))
            .with_context(|| format!("cannot become the owner of {}", self.folder.0.display()))?;
        Ok(Some(guard))
    }

    /// Refuses to use, or to make, a store of root's where another user's server must open it.
    fn check_ownership(&self, will_be_owner: bool) -> anyhow::Result<()> {
        let folder = self.folder.0.display();
        let advice = match self.folder.store_file().metadata() {
            Ok(store) if will_be_owner && store.uid() == 0 => format!(
                "the store belongs to root, and its folder does not. Run `sudo chown -R --reference={folder} {folder}`"
            ),
            Err(_) if !will_be_owner && self.kind == Kind::MovedService => format!(
                "the service's folder must belong to its user. Run `sudo install -d -m 700 -o chatspool -g chatspool {folder}`"
            ),
            _ => return Ok(()),
        };
        Err(Exit::Denied.because(advice))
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

/// Opens files as whoever ran the command, while root acts as a folder's owner. It affects this thread alone.
pub fn as_invoker<T>(open: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "linux")]
    let acting = nix::unistd::setfsuid(Uid::current());
    let opened = open();
    #[cfg(target_os = "linux")]
    nix::unistd::setfsuid(acting);
    opened
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_services_folder_is_for_root_and_its_owner_and_others_are_told_of_it() {
        let own = tempfile::tempdir().unwrap();
        let service = tempfile::tempdir().unwrap();
        let choose = |service: &Path, user| {
            let location = Location::choose(own.path().into(), service, Uid::from_raw(user));
            (location.folder.0, location.kind)
        };
        let owner = geteuid().as_raw();
        let stranger = owner + 1;
        assert_eq!(choose(service.path(), 0), (service.path().into(), Kind::Service));
        assert_eq!(choose(service.path(), owner), (service.path().into(), Kind::Service));
        assert_eq!(choose(service.path(), stranger), (own.path().into(), Kind::BesideService));
        assert_eq!(choose(&service.path().join("absent"), 0), (own.path().into(), Kind::Own));

        std::fs::File::create(Folder(own.path().into()).store_file()).unwrap();
        assert_eq!(choose(service.path(), stranger), (own.path().into(), Kind::Own));
    }

    #[test]
    fn root_makes_no_store_in_a_folder_that_the_service_could_not_open() {
        let parent = tempfile::tempdir().unwrap();
        let location = |kind| Location { folder: Folder(parent.path().join("absent")), kind };
        let refusal = location(Kind::MovedService).act_as_owner().err().unwrap();
        assert!(refusal.to_string().contains("install -d -m 700 -o chatspool"), "{refusal}");
        assert!(location(Kind::Named).act_as_owner().unwrap().is_none());
    }
}
