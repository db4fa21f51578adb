//! Counts what is open at once, per client and in all.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::{Client, shared::ClusterPermit};

#[derive(Default)]
pub struct Permits(Mutex<Taken>);

#[derive(Default)]
struct Taken {
    by_client: HashMap<Client, u32>,
    total: u32,
}

pub enum Full {
    Client,
    Server,
}

/// Comes back when it is dropped, however its connection ends.
pub struct Permit {
    permits: Arc<Permits>,
    client: Client,
    /// In a cluster.
    pub(super) counted: Option<ClusterPermit>,
}

impl Permits {
    pub fn take(self: &Arc<Self>, client: Client, most_for_client: u32, most: u32) -> Result<Permit, Full> {
        let mut taken = self.0.lock();
        if taken.by_client.get(&client).copied().unwrap_or(0) >= most_for_client {
            return Err(Full::Client);
        }
        if taken.total >= most {
            return Err(Full::Server);
        }
        *taken.by_client.entry(client).or_default() += 1;
        taken.total += 1;
        Ok(Permit { permits: self.clone(), client, counted: None })
    }

    pub fn taken(&self) -> u32 {
        self.0.lock().total
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut taken = self.permits.0.lock();
        taken.total -= 1;
        if let Some(left @ 1..) = taken.by_client.remove(&self.client).map(|count| count - 1) {
            taken.by_client.insert(self.client, left);
        }
    }
}
