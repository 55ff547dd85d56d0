//! Localised report messages about lessons.

use firstpass_messages::translate;
use firstpass_types::Locale;

use super::file::{LESSONS_FILE, MAX_LESSONS};

#[derive(Clone, Copy)]
pub struct LessonMessages(pub Locale);

impl LessonMessages {
    pub fn describe_used(self, count: usize) -> Option<String> {
        (count > 0).then(|| translate!(self.0, "lessons.used", count))
    }

    pub(crate) fn describe_unused(self, fault: &str) -> String {
        translate!(self.0, "lessons.unused", fault)
    }

    pub(crate) fn describe_broken_by_change(self, fault: &str) -> String {
        translate!(self.0, "lessons.broken_by_change", fault)
    }

    pub(crate) fn describe_over_limit(self) -> String {
        translate!(
            self.0,
            "lessons.over_limit",
            lessons_file = LESSONS_FILE,
            max_lessons = MAX_LESSONS
        )
    }

    pub(crate) fn describe_unreadable(self) -> String {
        translate!(self.0, "lessons.unreadable", lessons_file = LESSONS_FILE)
    }

    pub(crate) fn describe_secret_lessons(self, count: usize) -> String {
        translate!(self.0, "lessons.about_secrets", lessons_file = LESSONS_FILE, count)
    }
}
