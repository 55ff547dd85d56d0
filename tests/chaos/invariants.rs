//! Invariants of the forge and the board after fault injection.

use firstpass_testkit::node::ServerProcess;

use crate::fault_injection::OpenedPull;

pub fn assert_invariants(node: &ServerProcess, opened: &[OpenedPull]) {
    let cards = node.list_items("/api/v1/cards?limit=500", "cards");
    for OpenedPull { pull, has_defect } in opened {
        let (number, head, findings) =
            (pull.get_number(), pull.get_head(), usize::from(*has_defect));
        let own: Vec<_> = cards.iter().filter(|card| card["number"] == number).collect();
        let (comments, threads, reviews) =
            (pull.list_comments(), pull.list_threads(), pull.list_reviews());
        let about = format!("#{number}: {own:#?}\n{comments:#?}\n{threads:#?}\n{reviews:#?}");
        let count = |kind: &str, state: &str| {
            let at_head = own.iter().filter(|card| card["head"] == head);
            at_head.filter(|card| card["kind"] == kind && card["state"] == state).count()
        };

        assert_eq!(count("review", "done"), 1, "not one review of the head of {about}");
        assert!(own.iter().all(|card| card["state"] != "failed"), "a card failed for {about}");
        assert_eq!(comments.len(), 1, "not one summary on {about}");
        assert!(comments[0].body.contains(&head[..7]), "an old summary on {about}");
        let inline: usize = threads.iter().map(|thread| thread.comments.len()).sum();
        assert_eq!((inline, reviews.len()), (findings, findings), "lost or doubled on {about}");
        assert!(reviews.iter().all(|review| review.state == "COMMENTED"), "approved: {about}");
        assert_eq!(count("approve", "blocked"), 1 - findings, "a wrong gate on {about}");
        let has_not_run =
            |card: &&serde_json::Value| card["kind"] != "approve" || card["runs"] == 0;
        assert!(own.iter().all(has_not_run), "an approver ran for {about}");
    }
    let failed = node.list_items("/api/v1/deliveries?state=failed", "deliveries");
    assert!(failed.is_empty(), "{failed:#?}");
    let events =
        |action| node.list_items(&format!("/api/v1/audit?action={action}"), "events").len();
    assert!(events("restart") + events("expire") > 0, "no kill met a running card");
}
