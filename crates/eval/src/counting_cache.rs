//! A cache wrapper that sums the original token usage of cached replies.

use std::sync::{Arc, Mutex, PoisonError};

use firstpass_model::{BoxFuture, ModelReply, ReplyCache, Usage};

pub struct CountingCache {
    cache: Arc<dyn ReplyCache>,
    replayed: Mutex<Usage>,
}

impl CountingCache {
    pub fn new(cache: Arc<dyn ReplyCache>) -> Arc<Self> {
        Arc::new(Self { cache, replayed: Mutex::default() })
    }

    pub fn get_replayed_usage(&self) -> Usage {
        *self.replayed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ReplyCache for CountingCache {
    fn get(&self, key: &str) -> BoxFuture<'_, Option<ModelReply>> {
        let reply = self.cache.get(key);
        Box::pin(async move {
            let reply = reply.await?;
            *self.replayed.lock().unwrap_or_else(PoisonError::into_inner) += reply.usage;
            Some(reply)
        })
    }

    fn put(&self, key: &str, reply: &ModelReply) -> BoxFuture<'_, ()> {
        self.cache.put(key, reply)
    }
}
