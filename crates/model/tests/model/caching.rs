use std::{collections::HashSet, fs, path::Path};

use firstpass_model::{DiskCache, ReplyCache, Usage};
use firstpass_types::Provider::*;
use futures_util::future::join_all;
use tempfile::tempdir;

use crate::*;

fn build_reply(text: &str) -> ModelReply {
    ModelReply { text: text.to_owned(), echo: json!({ "thinking": "hm" }), ..ModelReply::default() }
}

fn list_files(dir: &Path) -> Vec<fs::DirEntry> {
    fs::read_dir(dir).unwrap().map(Result::unwrap).collect()
}

type RequestMutation = fn(&mut Endpoint, &mut ModelRequest);

fn compute_key_after(change: RequestMutation) -> String {
    let (mut endpoint, mut request) =
        (build_endpoint(OpenAi, "http://model.invalid/v1"), build_request());
    request.messages.insert(0, Message::Assistant(build_reply("earlier")));
    change(&mut endpoint, &mut request);
    Client::new(endpoint).unwrap().compute_cache_key(&request)
}

#[test]
fn the_key_follows_what_shapes_the_answer_and_nothing_else() {
    let relevant_mutations: [RequestMutation; 13] = [
        |_, _| {},
        |e, _| e.provider = Anthropic,
        |e, _| e.base_url = "http://other.invalid/v1".into(),
        |e, _| e.model = "big".into(),
        |e, _| e.temperature = Some(1.0),
        |e, _| e.reasoning_effort = Some("low".into()),
        |e, _| e.max_output_tokens = 5,
        |e, _| e.headers = vec![("X-Route".into(), "b".into())],
        |_, r| r.system.push('!'),
        |_, r| r.messages[0] = Message::User("earlier".into()),
        |_, r| r.tools = build_request_with_tools().tools,
        |_, r| r.must_answer = true,
        |_, r| r.schema = None,
    ];
    assert_eq!(
        HashSet::from(relevant_mutations.map(compute_key_after)).len(),
        relevant_mutations.len()
    );
    let irrelevant_mutations: [RequestMutation; 5] = [
        |_, _| {},
        |e, _| e.api_key = Some("rotated".into()),
        |e, _| e.headers = vec![("X-Gateway-Token".into(), "rotated".into())],
        |e, _| (e.tries, e.base_url) = (9, "http://model.invalid/v1/".into()),
        |_, r| {
            let usage = Usage { calls: 3, ..Usage::default() };
            r.messages[0] = Message::Assistant(ModelReply { usage, ..build_reply("earlier") });
        },
    ];
    assert_eq!(HashSet::from(irrelevant_mutations.map(compute_key_after)).len(), 1);
}

#[tokio::test]
async fn an_entry_outlives_the_run_and_is_private() {
    let home = tempdir().unwrap();
    let dir = home.path().join("data/replies");
    DiskCache::new(dir.clone(), 1000).put("../any key", &build_reply("a")).await;
    let cache = DiskCache::new(dir.clone(), 1000);
    assert_eq!(cache.get("../any key").await, Some(build_reply("a")));
    assert_eq!(cache.get("another").await, None);
    assert_eq!(list_files(&dir).len(), 1);
    #[cfg(unix)]
    for path in [list_files(&dir)[0].path(), dir] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0);
    }
}

#[tokio::test]
async fn a_corrupt_entry_or_an_unusable_directory_is_a_miss() {
    let dir = tempdir().unwrap();
    let cache = DiskCache::new(dir.path().to_owned(), 1000);
    for damage in [&b""[..], b"{}", b"{\"text\": \"a", b"\xff"] {
        cache.put("k", &build_reply("a")).await;
        assert!(cache.get("k").await.is_some());
        fs::write(list_files(dir.path())[0].path(), damage).unwrap();
        assert_eq!(cache.get("k").await, None);
    }
    let under_a_file = DiskCache::new(list_files(dir.path())[0].path().join("replies"), 1000);
    under_a_file.put("k", &build_reply("a")).await;
    assert_eq!(under_a_file.get("k").await, None);
}

#[tokio::test]
async fn least_recently_used_entries_are_evicted_and_other_files_are_kept() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("notes.txt"), "").unwrap();
    let big = build_reply(&"x".repeat(1000));
    let cache = || DiskCache::new(dir.path().to_owned(), 4000);
    for key in ["a", "b", "c"] {
        cache().put(key, &big).await;
    }
    cache().get("a").await.unwrap();
    cache().put("d", &big).await;
    cache().put("too big", &build_reply(&"x".repeat(4000))).await;
    let cache = cache();
    let kept = join_all(["a", "b", "c", "d", "too big"].map(|key| cache.get(key))).await;
    assert_eq!(
        kept.iter().map(Option::is_some).collect::<Vec<_>>(),
        [true, false, true, true, false]
    );

    join_all((0..40).map(|n| cache.put(&n.to_string(), &big))).await;
    let total_bytes: u64 =
        list_files(dir.path()).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!((1000..=4000).contains(&total_bytes) && dir.path().join("notes.txt").exists());
}
