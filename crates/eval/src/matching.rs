//! Pairs labels with findings, one to one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use firstpass_change::Change;

use crate::location::measure_distance;
use crate::schema_v1::{Claim, Label, Link, Matches};

impl Matches {
    pub(crate) fn new(links: Vec<Link>, claims: &[Claim]) -> Self {
        let shown: Vec<Link> =
            links.iter().copied().filter(|link| claims[link.claim].is_shown()).collect();
        Self { pairs: find_maximum_matching(&shown), links }
    }

    pub(crate) fn from_locations(
        labels: &[Label],
        claims: &[Claim],
        change: Option<&Change>,
    ) -> Self {
        let mut near = Vec::new();
        for (claim, location) in
            claims.iter().enumerate().filter_map(|(at, it)| Some((at, it.get_location()?)))
        {
            near.extend(labels.iter().enumerate().filter_map(|(label, it)| {
                Some((measure_distance(&it.place, &location, change)?, Link { label, claim }))
            }));
        }
        near.sort();
        Self::new(near.into_iter().map(|(_, link)| link).collect(), claims)
    }

    pub fn has_label(&self, label: usize) -> bool {
        self.pairs.iter().any(|pair| pair.label == label)
    }

    pub fn has_claim(&self, claim: usize) -> bool {
        self.pairs.iter().any(|pair| pair.claim == claim)
    }
}

/// A maximum matching, by augmenting paths. Labels are processed in the order of their first link.
fn find_maximum_matching(links: &[Link]) -> Vec<Link> {
    let (mut label_of, mut claim_of) = (BTreeMap::new(), BTreeMap::new());
    let mut tried = BTreeSet::new();
    for start in links.iter().map(|link| link.label).filter(|&label| tried.insert(label)) {
        let (mut queue, mut reached_from) = (VecDeque::from([start]), BTreeMap::new());
        let mut free = None;
        while let Some(label) = queue.pop_front().filter(|_| free.is_none()) {
            for link in links.iter().filter(|link| link.label == label) {
                if free.is_none() && !reached_from.contains_key(&link.claim) {
                    reached_from.insert(link.claim, label);
                    match label_of.get(&link.claim) {
                        Some(&holder) => queue.push_back(holder),
                        None => free = Some(link.claim),
                    }
                }
            }
        }
        while let Some(claim) = free {
            label_of.insert(claim, reached_from[&claim]);
            free = claim_of.insert(reached_from[&claim], claim);
        }
    }
    claim_of.into_iter().map(|(label, claim)| Link { label, claim }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn count_max_pairs(links: &[Link]) -> usize {
        let Some((first, rest)) = links.split_first() else { return 0 };
        let apart: Vec<Link> = rest
            .iter()
            .copied()
            .filter(|it| it.label != first.label && it.claim != first.claim)
            .collect();
        count_max_pairs(rest).max(1 + count_max_pairs(&apart))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn pairs_are_one_to_one_and_as_many_as_a_full_search_finds(
            links in prop::collection::vec((0..6usize, 0..6usize), 0..14)
        ) {
            let links: Vec<Link> = links.into_iter().map(|(label, claim)| Link { label, claim }).collect();
            let pairs = find_maximum_matching(&links);
            prop_assert!(pairs.iter().all(|pair| links.contains(pair)));
            prop_assert_eq!(pairs.iter().map(|it| it.label).collect::<BTreeSet<_>>().len(), pairs.len());
            prop_assert_eq!(pairs.iter().map(|it| it.claim).collect::<BTreeSet<_>>().len(), pairs.len());
            prop_assert_eq!(pairs.len(), count_max_pairs(&links));
        }
    }
}
