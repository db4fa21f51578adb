//! The rooms that are wanted or have a task: who wants each, which hold a place, and what each reports.
//!
//! A command is queued and a task retires under the same lock, so no command is left with a task that is leaving.

mod sharing;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, mpsc, watch},
    time::Instant,
};

use super::{
    command::Command,
    places::{FOLLOWED_REPLAYS, PlaceKind, displaced},
    report::{Problem, Report},
    wants::{Intent, Want, Wants},
};
use crate::{
    demand::{Client, Repair, RoomActivity, RoomStatus},
    model::{Error, RoomState, VideoId},
};

const MINUTE: Duration = Duration::from_secs(60);

pub struct Registry {
    max_rooms: usize,
    state: Mutex<State>,
    /// Marked whenever a place may have become easier to get.
    vacancies: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    rooms: BTreeMap<VideoId, Entry>,
    places: BTreeMap<VideoId, PlaceKind>,
    problems: BTreeMap<VideoId, Problem>,
    status_feeds: Vec<mpsc::UnboundedSender<(VideoId, RoomStatus)>>,
}

#[derive(Default)]
struct Entry {
    wants: Wants,
    /// `None` until a task has reported.
    report: Option<Report>,
    task: Option<Task>,
    /// In a cluster, the room's agent. It is notified of changes, and the entry stays for as long as it does.
    observer: Option<Arc<Notify>>,
    viewers_elsewhere: usize,
}

struct Task {
    commands: VecDeque<Command>,
    has_commands: Arc<Notify>,
    intent: watch::Sender<Intent>,
    /// The size of each commit of the last minute.
    arrivals: VecDeque<(Instant, u64)>,
}

/// What a new task listens to.
pub struct Inbox {
    pub has_commands: Arc<Notify>,
    pub intent: watch::Receiver<Intent>,
}

/// A room is wanted for as long as this lives.
pub struct Registration {
    registry: Arc<Registry>,
    video: VideoId,
    want: Want,
}

/// Whether a room could have a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    Free,
    /// Another room would give way.
    Contested,
    Taken,
}

impl Registry {
    pub fn new(max_rooms: usize) -> Arc<Self> {
        Arc::new(Self { max_rooms, state: Mutex::default(), vacancies: watch::Sender::default() })
    }

    pub fn register(self: &Arc<Self>, video: VideoId, want: Want, client: Option<Arc<dyn Client>>) -> Registration {
        self.state.lock().rooms.entry(video).or_default().change_wants(|wants| wants.add(want, client));
        Registration { registry: self.clone(), video, want }
    }

    /// Registers a viewer of a room that is being read for others, whose task therefore needs no command.
    pub fn join(self: &Arc<Self>, video: VideoId, client: &Arc<dyn Client>, repair: Repair) -> Option<Registration> {
        let mut state = self.state.lock();
        let is_running = |entry: &&mut Entry| entry.report.as_ref().is_some_and(|report| report.is_polled);
        let entry = state.rooms.get_mut(&video).filter(|entry| entry.wants.viewers > 0).filter(is_running)?;
        let want = Want::Viewer(client.id(), repair);
        entry.change_wants(|wants| wants.add(want, Some(client.clone())));
        Some(Registration { registry: self.clone(), video, want })
    }

    /// Gives the inbox of a new task if the room has none. The caller must then start one.
    pub fn send(&self, video: VideoId, command: Command) -> Option<Inbox> {
        let mut state = self.state.lock();
        let entry = state.rooms.entry(video).or_default();
        if let Some(report) = entry.report.as_mut().filter(|_| matches!(command, Command::Follow { .. })) {
            report.expect_more();
        }
        let inbox = entry.add_task();
        entry.task.as_mut()?.push(command);
        inbox
    }

    /// The first command that the task can take just now.
    pub fn next_command(&self, video: VideoId, can_take: impl Fn(&Command) -> bool) -> Option<Command> {
        let mut state = self.state.lock();
        let commands = &mut state.rooms.get_mut(&video)?.task.as_mut()?.commands;
        commands.remove(commands.iter().position(can_take)?)
    }

    /// Lets the room's task go, unless a command has come.
    pub fn retire(&self, video: VideoId) -> bool {
        let mut state = self.state.lock();
        let Some(entry) = state.rooms.get_mut(&video) else { return true };
        let is_retired = entry.task.take_if(|task| task.commands.is_empty()).is_some();
        entry.notify();
        state.forget_if_unused(video);
        is_retired
    }

    /// Drops the commands that nobody will take any more, so that their senders stop waiting.
    pub fn drop_tasks(&self) {
        let tasks: Vec<_> = self.state.lock().rooms.values_mut().map(|entry| entry.task.take()).collect();
        drop(tasks);
    }

    pub fn with_wants<T>(&self, video: VideoId, read: impl FnOnce(&Wants) -> T) -> Option<T> {
        self.state.lock().rooms.get(&video).map(|entry| read(&entry.wants))
    }

    /// A channel's check has listed it as live.
    pub fn seen_live(&self, video: VideoId) {
        if let Some(entry) = self.state.lock().rooms.get_mut(&video) {
            entry.change_wants(|wants| wants.was_seen_live = true);
        }
    }

    pub fn availability(&self, video: VideoId, kind: PlaceKind) -> Availability {
        match self.state.lock().find_place(video, kind, self.max_rooms) {
            Ok(None) => Availability::Free,
            Ok(Some(_)) => Availability::Contested,
            Err(_) => Availability::Taken,
        }
    }

    /// Gives up the place that the room has, if it is of another kind.
    pub fn claim(&self, video: VideoId, kind: PlaceKind) -> Result<(), Error> {
        let mut state = self.state.lock();
        if let Some(loser) = state.find_place(video, kind, self.max_rooms)? {
            tracing::info!(video = %loser, to = %video, "a room gives up its place, as all are taken");
            state.places.remove(&loser);
            if let Some(task) = state.rooms.get_mut(&loser).and_then(|entry| entry.task.as_mut()) {
                task.push(Command::Displaced(kind));
            }
        }
        if state.places.insert(video, kind).is_some_and(|before| before != kind) {
            self.vacancies.send_replace(());
        }
        Ok(())
    }

    pub fn release(&self, video: VideoId) {
        if self.state.lock().places.remove(&video).is_some() {
            self.vacancies.send_replace(());
        }
    }

    pub fn has_place(&self, video: VideoId) -> bool {
        self.state.lock().places.contains_key(&video)
    }

    pub fn vacancies(&self) -> watch::Receiver<()> {
        self.vacancies.subscribe()
    }

    pub fn statuses(&self) -> mpsc::UnboundedReceiver<(VideoId, RoomStatus)> {
        let (feed, statuses) = mpsc::unbounded_channel();
        self.state.lock().status_feeds.push(feed);
        statuses
    }

    /// Takes a task's report, and tells the room's viewers.
    pub fn publish(&self, video: VideoId, mut report: Report) {
        let State { rooms, problems, status_feeds, .. } = &mut *self.state.lock();
        let Some(entry) = rooms.get_mut(&video) else { return };
        let is_follow = |command: &Command| matches!(command, Command::Follow { .. });
        if entry.task.as_ref().is_some_and(|task| task.commands.iter().any(is_follow)) {
            report.expect_more();
        }
        if entry.wants.viewers > 0 {
            status_feeds.retain(|feed| feed.send((video, report.status.clone())).is_ok());
        }
        match report.problem {
            Some(problem) => problems.insert(video, problem),
            None => problems.remove(&video),
        };
        entry.report = Some(report);
        entry.notify();
    }

    pub fn report(&self, video: VideoId) -> Option<Report> {
        self.state.lock().rooms.get(&video)?.report.clone()
    }

    pub fn count_problems(&self, problem: Problem) -> usize {
        self.state.lock().problems.values().filter(|found| **found == problem).count()
    }

    /// The state of each room whose chat or replay is being read.
    pub fn polled_states(&self) -> Vec<RoomState> {
        let state = self.state.lock();
        let reports = state.rooms.values().filter_map(|entry| entry.report.as_ref());
        reports.filter(|report| report.is_polled).map(|report| report.status.state).collect()
    }

    pub fn count_arrivals(&self, video: VideoId, count: u64) {
        if let Some(task) = self.state.lock().rooms.get_mut(&video).and_then(|entry| entry.task.as_mut()) {
            let now = Instant::now();
            while task.arrivals.pop_front_if(|(at, _)| now - *at >= MINUTE).is_some() {}
            task.arrivals.push_back((now, count));
        }
    }

    pub fn activity(&self, video: VideoId) -> Option<RoomActivity> {
        let state = self.state.lock();
        let entry = state.rooms.get(&video)?;
        let arrivals = entry.task.iter().flat_map(|task| &task.arrivals);
        let recent: u64 = arrivals.filter(|(at, _)| at.elapsed() < MINUTE).map(|(_, count)| count).sum();
        Some(RoomActivity {
            status: entry.report.as_ref()?.status.clone(),
            viewers: entry.wants.viewers + entry.viewers_elsewhere,
            messages_per_minute: recent as usize,
        })
    }
}

impl State {
    /// Finds a place, and says whose it is if it is not a free one.
    fn find_place(&self, video: VideoId, kind: PlaceKind, max_rooms: usize) -> Result<Option<VideoId>, Error> {
        let holders = || self.places.iter().filter(|(holder, held)| **held == kind && **holder != video);
        let is_backlog = |video: &VideoId| {
            let intent = self.rooms.get(video).map(|entry| entry.wants.intent()).unwrap_or_default();
            kind == PlaceKind::Replay && intent.is_followed && !intent.is_watched
        };
        if is_backlog(&video) && holders().filter(|(holder, _)| is_backlog(holder)).count() >= FOLLOWED_REPLAYS {
            return Err(kind.all_taken(max_rooms));
        }
        if holders().count() < kind.limit(max_rooms) {
            return Ok(None);
        }
        let claimant = |video: &VideoId| self.rooms.get(video).map(|entry| entry.wants.claimant(*video));
        let holders: Vec<_> = holders().filter_map(|(holder, _)| claimant(holder)).collect();
        let loser = claimant(&video).and_then(|new| displaced(&holders, &new));
        loser.map(Some).ok_or_else(|| kind.all_taken(max_rooms))
    }

    fn forget_if_unused(&mut self, video: VideoId) {
        let is_unused =
            |entry: &Entry| entry.task.is_none() && entry.observer.is_none() && !entry.wants.intent().is_any();
        if self.rooms.get(&video).is_some_and(is_unused) {
            self.rooms.remove(&video);
            self.problems.remove(&video);
        }
    }
}

impl Entry {
    /// Gives the new task's inbox, unless it has a task already.
    fn add_task(&mut self) -> Option<Inbox> {
        if self.task.is_some() {
            return None;
        }
        let task = self.task.insert(Task {
            commands: VecDeque::new(),
            has_commands: Arc::default(),
            intent: watch::Sender::new(self.wants.intent()),
            arrivals: VecDeque::new(),
        });
        Some(Inbox { has_commands: task.has_commands.clone(), intent: task.intent.subscribe() })
    }

    fn notify(&self) {
        if let Some(observer) = &self.observer {
            observer.notify_one();
        }
    }

    /// Says whether its intent has changed.
    fn change_wants(&mut self, change: impl FnOnce(&mut Wants)) -> bool {
        change(&mut self.wants);
        let new = self.wants.intent();
        let replace = |old: &mut Intent| std::mem::replace(old, new) != new;
        let is_changed = self.task.as_ref().is_some_and(|task| task.intent.send_if_modified(replace));
        // An agent counts a room's viewers each second, and must not be woken by each of a crowd.
        if is_changed || !new.is_watched {
            self.notify();
        }
        is_changed
    }
}

impl Task {
    fn push(&mut self, command: Command) {
        self.commands.push_back(command);
        self.has_commands.notify_one();
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut state = self.registry.state.lock();
        let entry = state.rooms.get_mut(&self.video);
        let is_changed = entry.is_some_and(|entry| entry.change_wants(|wants| wants.remove(self.want)));
        if is_changed && state.places.contains_key(&self.video) {
            self.registry.vacancies.send_replace(());
        }
        state.forget_if_unused(self.video);
    }
}
