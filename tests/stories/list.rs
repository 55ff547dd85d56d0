//! Every story, by module. An unlisted story is dead code, which the compiler reports.

/// Run in both modes; most forge and mode combinations run only a sample.
macro_rules! stories {
    ($then:ident, $attribute:meta) => {
        $then! {
            $attribute;
            commands: [
                review_reads_what_is_new_and_full_reads_everything,
                a_command_that_arrives_during_a_review_gets_a_review_of_its_own,
                ask_is_answered_where_it_was_asked,
                a_question_that_the_model_fails_on_says_so_once,
                pause_holds_reviews_back_until_resume,
                help_lists_the_commands_under_the_name_that_is_set,
                one_run_answers_every_command_that_waits,
                commands_need_write_access_and_each_outsider_is_told_once,
                write_access_is_not_cached,
                bot_comments_quotes_and_unaddressed_comments_are_ignored,
                a_mention_on_a_line_gets_a_verified_review_of_that_code,
                a_setting_answers_every_review_comment,
            ]
            decisions: [
                a_dismissed_finding_is_never_raised_again,
                a_dismissed_warning_does_not_hide_a_blocker_on_its_line,
                outside_its_thread_a_finding_is_named_by_its_id,
                resolving_a_thread_dismisses_and_reopening_it_takes_that_back,
                a_fixed_thread_that_someone_reopens_stays_open,
                only_write_access_closes_a_blocker,
                a_blocker_closed_unfixed_by_its_author_stays_listed,
                an_author_who_fixes_and_resolves_has_fixed_it,
                a_dispute_is_evaluated_once_and_accepted_if_valid,
                deleting_a_comment_closes_nothing,
            ]
            failures: [
                a_failed_review_says_so_and_is_tried_again,
                the_cause_of_a_failure_reaches_the_operator_and_no_comment,
                a_limit_keeps_open_only_the_findings_in_files_that_it_left_out,
                a_partly_failed_run_keeps_the_checkpoint_and_resolves_nothing,
                a_review_cut_short_by_a_limit_is_no_lgtm_and_is_not_paid_for_again,
                a_failed_follow_up_closes_nothing_and_is_all_that_is_tried_again,
                a_rate_limit_is_waited_out,
            ]
            first_review: [
                an_opened_pull_request_gets_one_review_and_one_summary,
                a_clean_change_gets_two_lines,
                a_suggested_replacement_is_shown_with_its_finding,
                twenty_files_take_few_requests,
                a_change_of_350_files_is_read_once_and_then_only_where_it_changes,
                findings_past_the_cap_go_in_the_summary_and_stay_there,
                hundreds_of_findings_still_fit_in_the_summary,
                a_finding_outside_the_diff_is_linked_from_the_summary,
                a_finding_in_a_file_that_only_became_a_guideline_is_outside_the_diff,
                a_range_that_leaves_the_hunk_shrinks_and_loses_its_one_click_suggestion,
                removed_code_is_commented_on_its_own_side,
                a_refused_comment_moves_to_the_summary_and_the_others_land,
                the_bot_speaks_the_repositorys_language,
            ]
            pushes: [
                a_push_is_read_where_it_changed_and_repeats_nothing,
                fixes_tick_the_checklist_and_end_in_lgtm,
                the_fix_may_be_in_another_file,
                a_defect_is_back_when_its_fix_in_another_file_is_taken_out,
                lines_that_a_push_left_alone_get_defects_but_no_fresh_nits,
                an_unverified_blocker_is_removed_with_its_file,
                a_defect_that_comes_back_is_raised_again,
                a_rebase_or_a_merge_of_the_base_costs_no_call,
                a_force_push_needs_no_old_commit,
                a_line_that_only_moved_is_read_again,
                a_finding_that_is_reworded_moved_or_renamed_is_not_repeated,
                the_same_defect_in_another_function_is_a_new_finding,
                an_uncertain_finding_survives_pushes_to_other_files,
                an_unverified_blocker_prevents_lgtm_until_its_file_is_reviewed_again,
                what_a_check_found_is_fixed_when_the_check_passes,
                a_head_that_moves_during_the_review_gets_nothing_stale,
                another_base_is_another_change,
                a_setting_gives_each_commit_a_summary_of_its_own,
            ]
            rules: [
                a_skip_is_named_is_no_lgtm_and_yields_to_a_request,
                a_narrowed_review_says_so_until_it_is_made_whole,
                a_change_cannot_bring_its_own_rules_and_is_told_the_line_that_it_breaks,
            ]
            triggers: [
                a_draft_waits_until_it_is_ready,
                the_skip_label_yields_to_a_request,
                once_reviews_the_first_head_only_and_does_not_vouch_for_later_ones,
                on_request_waits_for_a_command,
                a_closed_pull_request_is_left_alone,
            ]
            trust: [
                a_copied_marker_is_ignored,
                an_unreadable_or_missing_marker_is_restored_with_no_repeat,
                settings_guidelines_attributes_and_rules_come_from_the_tip_of_the_base,
                the_prompt_includes_commits_issues_and_human_comments,
                a_models_text_cannot_mention_embed_command_or_forge,
                a_secret_in_the_change_is_in_no_comment_and_no_prompt,
            ]
        }
    };
}

/// Always run in both modes. The sweeps sample the requests themselves.
macro_rules! sweeps {
    ($then:ident, $attribute:meta) => {
        $then! {
            $attribute;
            rules: [
                labels_and_reviewers_are_given_once_and_stay_off_when_removed,
            ]
            sweep: [
                a_first_review_ends_the_same_whichever_request_fails,
                a_follow_up_ends_the_same_whichever_request_fails,
            ]
        }
    };
}

/// Always run, in server mode only.
macro_rules! server_stories {
    ($then:ident, $attribute:meta) => {
        $then! {
            $attribute;
            gate: [
                only_an_unblock_approves_and_a_later_push_withdraws_it,
                a_required_check_must_have_passed,
                a_head_that_moved_unseen_is_reviewed_instead_of_approved,
                an_approval_holds_for_one_base_only,
                a_finding_that_is_open_again_or_a_closed_pull_request_is_not_approved,
                a_finding_that_is_open_again_withdraws_the_approval,
                an_approval_whose_answer_was_lost_is_not_given_twice,
                a_withdrawal_that_the_forge_forbids_is_logged_and_holds_up_no_review,
            ]
            learning: [
                a_dismissal_creates_a_lesson_for_later_pull_requests_and_exports,
                a_dispute_and_a_thumbs_down_teach_unless_they_are_the_authors_or_a_strangers,
            ]
            polling: [
                polling_alone_drives_the_pull_request_lifecycle,
            ]
            rules: [
                a_rule_edited_while_the_server_runs_changes_the_next_review,
            ]
        }
    };
}
