//! Takes the calls of programs, each on a thread of its own, and keeps what outlives a call.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use rustix::io::Errno;
use wavestep_isa::Chip;
use wavestep_processor::Host;

use crate::board::Board;
use crate::caller::{Answer, Caller, Refusal, unsupported};
use crate::client::{Engine, Objects};
use crate::drm::DRIVER_IOCTLS;
use crate::folder::Folder;
use crate::memory::{Buffer, Memory};
use crate::sync::{Signals, SyncObject};

/// Mesa's switches for what is not modelled: the compression of surfaces, and the DMA engines.
/// Only `notiling` keeps radeonsi from fast clears of colour.
const SWITCHES: [(&str, &str); 3] = [
    ("AMD_DEBUG", "notiling,nohyperz,nofmask,nodma"),
    ("RADV_DEBUG", "nofastclears,nohiz,nofmask"),
    ("R600_DEBUG", "nohyperz,nodma"),
];

/// What a program is given unless the user has chosen otherwise.
const DEFAULTS: [(&str, &str); 4] = [
    // Where a driver gives up on the node, Mesa must not pass a test on llvmpipe or lavapipe instead.
    ("GALLIUM_DRIVER", "none"),
    ("VK_LOADER_DRIVERS_DISABLE", "*lvp*"),
    // There is no display.
    ("EGL_PLATFORM", "surfaceless"),
    ("PIGLIT_PLATFORM", "surfaceless_egl"),
];

/// Whoever has started a node.
pub trait Owner: Send + Sync {
    /// What runs the shaders of a new client, which is one opening of the node by this `program`.
    fn host(&self, program: String) -> Box<dyn Host + Send>;

    /// Hears of a call that the kernel would have served.
    fn refuse(&self, program: &str, what: &str);
}

/// A render node, for as long as this lives.
pub struct Node {
    server: Arc<Server>,
    folder: Folder,
    listener: Option<JoinHandle<()>>,
}

/// What a program has been given a descriptor of.
#[derive(Clone)]
pub(crate) enum Exported {
    Buffer(Arc<Buffer>),
    SyncObject(Arc<SyncObject>),
}

pub(crate) struct Client {
    objects: Mutex<Objects>,
    /// There is none before the first submission.
    engine: Mutex<Option<Engine>>,
}

pub(crate) struct Server {
    pub board: Board,
    pub memory: Arc<Memory>,
    pub signals: Signals,
    /// The file that stands for every fence.
    pub signalled: PathBuf,
    owner: Box<dyn Owner>,
    clients: Mutex<HashMap<u64, Arc<Client>>>,
    /// By the inodes of the files that stand for them.
    exports: Mutex<HashMap<u64, Exported>>,
    is_closing: AtomicBool,
}

/// One ioctl. Each module adds the methods for its own.
pub(crate) struct Call<'a> {
    pub server: &'a Server,
    pub caller: Caller,
    client: &'a Client,
}

/// What is locked here is whole between any two statements.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Node {
    /// Starts to serve.
    pub fn start(chip: Chip, owner: Box<dyn Owner>) -> io::Result<Self> {
        let missing = || {
            io::Error::new(
                io::ErrorKind::Unsupported,
                format!("Mesa knows no chip as {chip}"),
            )
        };
        let board = Board::of(chip).ok_or_else(missing)?;
        let memory = Memory::new()?;
        let folder = Folder::new(board, &memory.file)?;
        let socket = UnixListener::bind(folder.path().join("socket"))?;
        let signalled = folder.path().join("signalled");
        File::create(&signalled)?;
        let server = Arc::new(Server {
            board,
            memory,
            signals: Signals::default(),
            signalled,
            owner,
            clients: Mutex::default(),
            exports: Mutex::default(),
            is_closing: false.into(),
        });
        let shared = Arc::clone(&server);
        let listener = Some(thread::Builder::new().spawn(move || shared.listen(&socket))?);
        Ok(Self {
            server,
            folder,
            listener,
        })
    }

    /// Makes a program and its children find this node. It adds to the lists that they would have had.
    pub fn attach(&self, command: &mut Command) -> io::Result<()> {
        command.env(
            "WAVESTEP_NODE",
            self.folder.variable(&self.server.memory.file)?,
        );
        command.envs(
            DEFAULTS
                .into_iter()
                .filter(|it| std::env::var_os(it.0).is_none()),
        );
        let preload = ("LD_PRELOAD", self.folder.preload().into_os_string(), ":");
        let switches = SWITCHES.map(|(name, value)| (name, OsString::from(value), ","));
        for (name, ours, separator) in switches.into_iter().chain([preload]) {
            let theirs = std::env::var_os(name).filter(|it| !it.is_empty());
            let all = Vec::from_iter(theirs.into_iter().chain([ours]));
            command.env(name, all.join(separator.as_ref() as &std::ffi::OsStr));
        }
        Ok(())
    }
}

impl Drop for Node {
    /// Ends every client, once what it has submitted is over.
    fn drop(&mut self) {
        self.server.is_closing.store(true, Relaxed);
        if UnixStream::connect(self.folder.path().join("socket")).is_ok() {
            self.listener.take().map(JoinHandle::join);
        }
        for (_, client) in lock(&self.server.clients).drain() {
            lock(&client.objects).is_lost = true;
            lock(&client.engine).take();
        }
    }
}

impl Server {
    fn listen(self: Arc<Self>, socket: &UnixListener) {
        for stream in socket
            .incoming()
            .take_while(|_| !self.is_closing.load(Relaxed))
            .flatten()
        {
            let server = Arc::clone(&self);
            // Where there is no thread to be had, the call fails.
            drop(thread::Builder::new().spawn(move || server.serve(stream)));
        }
    }

    /// A new client is the occasion to free those that have gone.
    fn client(&self, number: u64) -> Arc<Client> {
        let mut clients = lock(&self.clients);
        if !clients.contains_key(&number) {
            clients.retain(|&other, _| self.memory.is_open(other));
        }
        let new = || {
            Arc::new(Client {
                objects: Mutex::default(),
                engine: Mutex::default(),
            })
        };
        Arc::clone(clients.entry(number).or_insert_with(new))
    }

    fn serve(&self, stream: UnixStream) -> io::Result<()> {
        let caller = Caller::new(stream)?;
        let client = self.client(caller.client);
        let mut call = Call {
            server: self,
            caller,
            client: &client,
        };
        let number = call.caller.number();
        let answer = if !DRIVER_IOCTLS.contains(&number) {
            call.drm()
        } else if self.board.chip.is_r600_family() {
            call.radeon(number - DRIVER_IOCTLS.start)
        } else {
            call.amdgpu(number - DRIVER_IOCTLS.start)
        };
        let errno = answer.err().map(|refusal| match refusal {
            Refusal::Errno(errno) => errno,
            Refusal::Unsupported(what) => {
                self.owner.refuse(&call.caller.program(), &what);
                Errno::INVAL
            }
        });
        let finished = call.caller.finish(errno);
        call.write_fences();
        finished
    }
}

impl<'a> Call<'a> {
    pub fn objects(&self) -> MutexGuard<'a, Objects> {
        lock(&self.client.objects)
    }

    pub fn buffer(&self, handle: u32) -> Answer<Arc<Buffer>> {
        self.objects().buffers.get(handle).cloned()
    }

    /// Lets `submit` run work, unless the device is lost. It is lost if that says it was stopped.
    pub fn with_engine(&self, submit: impl FnOnce(&mut Engine) -> bool) -> Answer {
        let mut engine = lock(&self.client.engine);
        if self.objects().is_lost {
            return Err(Errno::CANCELED.into());
        }
        let new = || {
            Engine::new(
                self.server.board.chip,
                self.server.owner.host(self.caller.program()),
            )
        };
        let has_ended = submit(engine.get_or_insert_with(new));
        self.objects().is_lost |= !has_ended;
        Ok(())
    }

    /// Gives the program a descriptor that stands for something. It is a file of so many `bytes`.
    pub fn export(&mut self, exported: Exported, bytes: u64) -> Answer<u32> {
        let folder = self.server.signalled.parent().ok_or(Errno::NOENT)?;
        let (file, path) = tempfile::NamedTempFile::new_in(folder)?
            .keep()
            .map_err(io::Error::from)?;
        file.set_len(bytes)?;
        lock(&self.server.exports).insert(file.metadata()?.ino(), exported);
        self.caller.open(&path)
    }

    pub fn import(&mut self, descriptor: u32) -> Answer<Exported> {
        let inode = self.caller.identify(descriptor)?;
        let found = lock(&self.server.exports).get(&inode).cloned();
        found.map_or_else(|| unsupported("importing from another device"), Ok)
    }
}
