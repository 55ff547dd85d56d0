//! Creating, editing and resolving notes.

use serde_json::{Value, json};

use super::diffs::compute_sha1;
use super::state::{DiffAnchor, Discussion, Note, State};

const QUICK_ACTIONS: [&str; 7] =
    ["approve", "assign", "close", "draft", "label", "merge", "unapprove"];

impl State {
    /// None if the position has no valid line code.
    pub fn start_discussion(
        &mut self,
        index: usize,
        author: &str,
        body: &str,
        position: &Value,
    ) -> Option<u64> {
        let anchor = match position {
            Value::Null => None,
            _ if self.rejected_texts.iter().any(|text| body.contains(text)) => return None,
            _ => Some(DiffAnchor {
                location: self.resolve_position(index, position)?,
                position: position.clone(),
            }),
        };
        let note = self.new_note(index, author, body);
        let (id, name) = (note.id, compute_sha1(&note.id.to_string()));
        let discussion = Discussion { id: name, anchor, resolved: None, notes: vec![note] };
        self.merge_requests[index].discussions.push(discussion);
        self.emit_note(index, author, id, "create");
        Some(id)
    }

    /// `thread` is any note of the discussion.
    pub fn add_reply(&mut self, index: usize, thread: u64, author: &str, body: &str) -> u64 {
        let note = self.new_note(index, author, body);
        let id = note.id;
        self.merge_requests[index]
            .find_discussion_mut(thread)
            .expect("no such thread")
            .notes
            .push(note);
        self.emit_note(index, author, id, "create");
        id
    }

    pub fn edit_note(&mut self, index: usize, id: u64, editor: &str, body: &str) {
        let (body, (_, now)) = (self.run_quick_actions(index, body), self.advance_clock());
        let note = self.merge_requests[index].find_note_mut(id).expect("no such note");
        (note.body, note.updated_at) = (body, now);
        self.emit_note(index, editor, id, "update");
    }

    /// Such as "added 1 commit". It causes no webhook.
    pub fn add_system_note(&mut self, index: usize, author: &str, body: &str) {
        let note = Note { is_system: true, ..self.new_note(index, author, body) };
        let id = compute_sha1(&note.id.to_string());
        let discussion = Discussion { id, anchor: None, resolved: None, notes: vec![note] };
        self.merge_requests[index].discussions.push(discussion);
    }

    /// Marks the discussion at `discussion_index` as outdated, after a push changed its line.
    pub fn mark_outdated(&mut self, index: usize, discussion_index: usize) {
        self.advance_one_minute();
        let pusher = self.merge_requests[index].author.clone();
        let body = "changed this line in version 2 of the diff";
        let note = Note { is_system: true, ..self.new_note(index, &pusher, body) };
        let discussion = &mut self.merge_requests[index].discussions[discussion_index];
        if self.quirks.resolves_outdated {
            discussion.resolved.get_or_insert((pusher, note.created_at.clone()));
        }
        discussion.notes.push(note);
        self.advance_one_minute();
    }

    /// GitLab sends a webhook only when the last open thread is resolved.
    pub fn set_resolved(&mut self, index: usize, thread: u64, user: &str, is_resolved: bool) {
        let (_, now) = self.advance_clock();
        let merge_request = &mut self.merge_requests[index];
        let discussion = merge_request.find_discussion_mut(thread).expect("no such thread");
        discussion.resolved = is_resolved.then(|| (user.to_owned(), now.clone()));
        discussion.notes.iter_mut().for_each(|note| note.updated_at.clone_from(&now));
        merge_request.updated_at = now;
        if merge_request.is_all_resolved() {
            self.add_system_note(index, user, "resolved all threads");
            self.emit_event(index, user, "update", json!({}));
        }
    }

    fn new_note(&mut self, index: usize, author: &str, body: &str) -> Note {
        let (body, (id, now)) = (self.run_quick_actions(index, body), self.advance_clock());
        self.merge_requests[index].updated_at.clone_from(&now);
        let author = author.to_owned();
        Note { id, author, body, created_at: now.clone(), updated_at: now, ..Note::default() }
    }

    /// Returns `body` without its quick action lines.
    fn run_quick_actions(&mut self, index: usize, body: &str) -> String {
        let body = body.replace('\r', "");
        let (mut kept, mut is_in_code) = (Vec::new(), false);
        for line in body.split('\n') {
            is_in_code ^= line.starts_with("```");
            let word = line.strip_prefix('/').and_then(|rest| rest.split(' ').next());
            let action = word.map(str::to_lowercase).filter(|it| QUICK_ACTIONS.contains(&&**it));
            let Some(action) = action.filter(|_| !is_in_code) else {
                kept.push(line);
                continue;
            };
            match action.as_str() {
                "merge" => self.merge_requests[index].state = "merged",
                "close" => self.merge_requests[index].state = "closed",
                _ => {}
            }
            self.quick_actions.push(action);
        }
        kept.join("\n").trim_end().to_owned()
    }
}
