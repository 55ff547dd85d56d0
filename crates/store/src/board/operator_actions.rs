//! Operator actions on a card. Each can return [`Error::NotFound`], [`Error::Forbidden`] for a
//! viewer, or [`Error::Conflict`] in the wrong state.

use super::card::Card;
use super::state_machine::Event;
use super::transitions::{self, Transition};
use crate::db::LockArea;
use crate::{Error, Operator, Result, Store};

impl Store {
    /// Lets a blocked card run once. With `head`, only if the card is for that commit.
    pub async fn unblock_card(
        &self,
        operator: &Operator,
        id: i64,
        head: Option<&str>,
    ) -> Result<Card> {
        self.apply_operator_event(operator, id, head, Event::Unblock, None).await
    }

    /// Resets the attempts of a failed or waiting card and makes it due. An `approve` card becomes
    /// blocked.
    pub async fn retry_card(&self, operator: &Operator, id: i64) -> Result<Card> {
        self.apply_operator_event(operator, id, None, Event::Retry, None).await
    }

    /// Fails an unfinished card. Its key stays taken, so only [`Store::retry_card`] brings it back.
    pub async fn cancel_card(&self, operator: &Operator, id: i64) -> Result<Card> {
        let note = format!("{}{}", super::card::CANCELLED_NOTE_PREFIX, operator.name());
        self.apply_operator_event(operator, id, None, Event::Cancel, Some(&note)).await
    }

    async fn apply_operator_event(
        &self,
        operator: &Operator,
        id: i64,
        head: Option<&str>,
        event: Event,
        note: Option<&str>,
    ) -> Result<Card> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        operator.check_may_write(&mut tx).await?;
        let card = transitions::load_card(&mut tx, id).await?;
        if head.is_some() && head != card.head.as_deref() {
            return Err(Error::Conflict(format!("card {id} is for another commit; reload it")));
        }
        let card = Transition::new(event, operator.name(), note)
            .apply_transition(&mut tx, &self.policy, &card)
            .await?;
        self.commit_board(tx).await?;
        Ok(card)
    }
}
