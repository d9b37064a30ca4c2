//! Sync objects. Work is over by the time that it is submitted, so every fence has been signalled.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

use crate::caller::{Answer, records};
use crate::server::{Call, Exported, lock};

const WAIT_ALL: u32 = 1;
/// Without one of these flags, it is an error to wait for what has not been submitted.
const WAIT_FOR_SUBMIT_OR_AVAILABLE: u32 = 6;
const SYNC_FILE: u32 = 1;

/// How often a wait looks whether its caller is still there.
const PATIENCE: Duration = Duration::from_secs(1);

records! {
    struct Transfer { source: u32, destination: u32, source_point: u64, point: u64 }
    struct Wait { handles: u64, deadline: i64, count: u32, flags: u32, first: u32, pad: u32 }
    struct TimelineWait { handles: u64, points: u64, deadline: i64, count: u32, flags: u32, first: u32, pad: u32 }
    struct Array { handles: u64, count: u32, pad: u32 }
    struct TimelineArray { handles: u64, points: u64, count: u32, flags: u32 }
}

/// One more than the last point that was signalled, so zero where it has no fence.
#[derive(Default)]
pub(crate) struct SyncObject(AtomicU64);

/// Wakes those who wait for any sync object.
#[derive(Default)]
pub(crate) struct Signals {
    lock: Mutex<()>,
    changed: Condvar,
}

impl Signals {
    pub fn signal(&self, object: &SyncObject, point: u64) {
        let _held = lock(&self.lock);
        object.0.fetch_max(point.saturating_add(1), Relaxed);
        self.changed.notify_all();
    }
}

/// Nanoseconds on the clock that deadlines refer to.
fn now() -> i64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

impl Call<'_> {
    pub fn sync_object(&self, handle: u32) -> Answer<Arc<SyncObject>> {
        self.objects().sync_objects.get(handle).cloned()
    }

    /// Each with its point, which is 0 where there is no list of `points`.
    fn sync_points(
        &mut self,
        handles: u64,
        points: u64,
        count: u32,
    ) -> Answer<Vec<(Arc<SyncObject>, u64)>> {
        let handles = self.caller.read::<u32>(handles, count)?;
        let points = match points {
            0 => vec![0; handles.len()],
            _ => self.caller.read(points, count)?,
        };
        let pairs = handles.into_iter().zip(points);
        pairs
            .map(|(handle, point)| Ok((self.sync_object(handle)?, point)))
            .collect()
    }

    pub fn new_sync_object(&self, is_signalled: bool) -> u32 {
        let object = SyncObject(AtomicU64::new(is_signalled.into()));
        self.objects().sync_objects.add(Arc::new(object))
    }

    pub fn create_sync_object(&mut self) -> Answer {
        let [_, flags] = self.caller.argument::<[u32; 2]>()?;
        self.caller.reply(self.new_sync_object(flags & 1 != 0))
    }

    pub fn destroy_sync_object(&mut self) -> Answer {
        let handle = self.caller.argument()?;
        self.objects().sync_objects.remove(handle).map(drop)
    }

    /// A plain file is always ready, as a signalled fence is.
    pub fn signalled_file(&mut self) -> Answer<u32> {
        self.caller.open(&self.server.signalled)
    }

    pub fn export_sync_object(&mut self) -> Answer {
        let [handle, flags] = self.caller.argument::<[u32; 2]>()?;
        let object = self.sync_object(handle)?;
        let descriptor = if flags & SYNC_FILE == 0 {
            self.export(Exported::SyncObject(object), 0)?
        } else if object.0.load(Relaxed) > 0 {
            self.signalled_file()?
        } else {
            return Err(Errno::INVAL.into());
        };
        self.caller.reply([handle, flags, descriptor])
    }

    pub fn import_sync_object(&mut self) -> Answer {
        let [handle, flags, descriptor] = self.caller.argument::<[u32; 3]>()?;
        if flags & SYNC_FILE != 0 {
            self.server.signals.signal(&*self.sync_object(handle)?, 0);
            return Ok(());
        }
        let Exported::SyncObject(object) = self.import(descriptor)? else {
            return Err(Errno::INVAL.into());
        };
        let handle = self.objects().sync_objects.add(object);
        self.caller.reply(handle)
    }

    /// Returns the index of the first that is signalled.
    fn wait(&self, points: &[(Arc<SyncObject>, u64)], flags: u32, deadline: i64) -> Answer<u32> {
        let is_reached = |(object, point): &(Arc<SyncObject>, u64)| object.0.load(Relaxed) > *point;
        let signals = &self.server.signals;
        let mut held = lock(&signals.lock);
        if flags & WAIT_FOR_SUBMIT_OR_AVAILABLE == 0 && !points.iter().all(is_reached) {
            return Err(Errno::INVAL.into());
        }
        loop {
            let first = points.iter().position(is_reached);
            if let Some(first) =
                first.filter(|_| flags & WAIT_ALL == 0 || points.iter().all(is_reached))
            {
                return Ok(first as u32);
            }
            let left = deadline.saturating_sub(now());
            if left <= 0 || !self.server.memory.is_open(self.caller.client) {
                return Err(Errno::TIME.into());
            }
            let time = PATIENCE.min(Duration::from_nanos(left as u64));
            held = signals
                .changed
                .wait_timeout(held, time)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
    }

    pub fn wait_for_sync_objects(&mut self) -> Answer {
        let wait: Wait = self.caller.argument()?;
        let points = self.sync_points(wait.handles, 0, wait.count)?;
        let first = self.wait(&points, wait.flags, wait.deadline)?;
        self.caller.reply(Wait { first, ..wait })
    }

    pub fn wait_for_timelines(&mut self) -> Answer {
        let wait: TimelineWait = self.caller.argument()?;
        let points = self.sync_points(wait.handles, wait.points, wait.count)?;
        let first = self.wait(&points, wait.flags, wait.deadline)?;
        self.caller.reply(TimelineWait { first, ..wait })
    }

    pub fn set_sync_objects(&mut self, is_signalled: bool) -> Answer {
        let array: Array = self.caller.argument()?;
        for (object, _) in self.sync_points(array.handles, 0, array.count)? {
            object.0.store(0, Relaxed);
            if is_signalled {
                self.server.signals.signal(&object, 0);
            }
        }
        Ok(())
    }

    pub fn signal_timelines(&mut self) -> Answer {
        let array: TimelineArray = self.caller.argument()?;
        for (object, point) in self.sync_points(array.handles, array.points, array.count)? {
            self.server.signals.signal(&object, point);
        }
        Ok(())
    }

    pub fn query_timelines(&mut self) -> Answer {
        let array: TimelineArray = self.caller.argument()?;
        let objects = self.sync_points(array.handles, 0, array.count)?;
        let points = Vec::from_iter(
            objects
                .iter()
                .map(|it| it.0.0.load(Relaxed).saturating_sub(1)),
        );
        self.caller.write(array.points, &points)
    }

    pub fn transfer_fence(&mut self) -> Answer {
        let transfer: Transfer = self.caller.argument()?;
        let source = (self.sync_object(transfer.source)?, transfer.source_point);
        self.wait(&[source], 0, 0)?;
        self.server
            .signals
            .signal(&*self.sync_object(transfer.destination)?, transfer.point);
        Ok(())
    }
}
