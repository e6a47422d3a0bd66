//! What each test depended on when it last passed. A test is affected unless it has passed with its inputs
//! as they are now, so nothing is forgotten by a run that was filtered, cut short or on another branch.

mod facts;
mod footprint;
mod ground;
mod judge;
mod keep;
mod record;
mod snapshot;

pub use facts::Surroundings;
pub use ground::{configuration, matching, program};
pub use judge::{Judge, Outlook, Stale};
pub use keep::{Evidence, keep};
pub use record::Record;
pub use snapshot::Snapshot;
