//! A queue of small numbers that holds each at most once.

use std::collections::VecDeque;

#[derive(Default)]
pub struct UniqueQueue {
    keys: VecDeque<usize>,
    is_queued: Vec<bool>,
}

impl UniqueQueue {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn push(&mut self, key: usize) {
        if key >= self.is_queued.len() {
            self.is_queued.resize(key + 1, false);
        }
        if !std::mem::replace(&mut self.is_queued[key], true) {
            self.keys.push_back(key);
        }
    }

    pub fn pop(&mut self) -> Option<usize> {
        self.keys.pop_front().inspect(|key| self.is_queued[*key] = false)
    }
}
