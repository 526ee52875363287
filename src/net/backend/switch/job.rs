//! A game's batch, taken apart into what hosts are asked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::answers::Answers;
use super::splice::{Held, Splicer};
use crate::base::error::{Error, Result};
use crate::net::backend::link::verified;
use crate::net::backend::routes::{Course, Route};
use crate::net::backend::values::{body, check_poses};
use crate::wire::generated::backend::{self as schema, Batch, Body, Request};

/// A host gets the whole of a message to which one of its requests belongs, so these are kept short.
const PLACES_IN_A_MESSAGE: usize = 1024;

pub(super) struct Job {
    /// Of its answer.
    pub(super) number: u64,
    pub(super) request: Held,
    pub(super) body: Body,
    pub(super) route: Route,
    pub(super) entity: Option<u64>,
    pub(super) other: Option<u64>,
    pub(super) map: Option<Arc<str>>,
    /// The later requests for its map wait for it.
    pub(super) holds_map: bool,
    /// The map of which it opens an instance.
    pub(super) source: Option<Arc<str>>,
    /// The host that has begun to open its map. Only that one has the outcome, whichever gets the map.
    pub(super) opener: Option<u64>,
    /// Its share of its message's bytes.
    pub(super) weight: usize,
    /// What a `ReadEntities` has found in the rounds so far.
    pub(super) read: FxHashMap<u64, Held>,
    pub(super) sent_to: Option<u64>,
    /// Since when it could not be carried out, and when it is tried again.
    pub(super) delayed: Option<(Instant, Instant)>,
}

impl Job {
    fn new(number: u64, message: &Arc<[u8]>, request: Request<'_>, weight: usize) -> Result<Job> {
        let course = Course::of(request)?;
        Ok(Job {
            number,
            request: Held::new(message, request._tab),
            body: request.body_type(),
            route: course.route,
            entity: course.entity,
            other: course.other,
            map: course.map.map(Arc::from),
            holds_map: course.holds_map(),
            source: request.body_as_open_map().and_then(|open| open.source()).map(Arc::from),
            opener: None,
            weight,
            read: FxHashMap::default(),
            sent_to: None,
            delayed: None,
        })
    }

    /// A handoff takes milliseconds, and an outage of etcd seconds.
    pub(super) fn delay(&mut self, now: Instant) {
        let since = self.delayed.map_or(now, |(since, _)| since);
        let pause = ((now - since) / 4).clamp(Duration::from_millis(4), Duration::from_millis(100));
        self.delayed = Some((since, now + pause));
    }
}

/// The jobs for `batch`, which is in `message`. A request that is wrong is answered at once.
pub(super) fn jobs_of(
    message: &Arc<[u8]>,
    batch: Batch<'_>,
    answers: &mut Answers,
    now: Instant,
) -> Vec<Job> {
    let (requests, mut jobs) = (batch.requests().unwrap_or_default(), Vec::new());
    let weight = message.len() / requests.len().max(1);
    for request in requests {
        let moves = request.body_as_place_all().map(|all| all.moves().len());
        let number = answers.expect(request, moves, now);
        let made = if request.body_type() == Body::PlaceAll {
            places(number, request, &mut jobs)
        } else {
            Job::new(number, message, request, weight).map(|job| jobs.push(job))
        };
        if let Err(error) = made {
            answers.fill(number, 0, error.into());
        }
    }
    jobs
}

#[allow(clippy::needless_update, reason = "the schema's tables only grow")]
fn places(number: u64, request: Request<'_>, jobs: &mut Vec<Job>) -> Result<()> {
    // A new field of the table must be passed on below.
    let schema::PlaceAllArgs { moves: _, mode: _, speed: _, zs: _, yaws: _ } = Default::default();
    let all = body(request.body_as_place_all())?;
    check_poses(all)?;
    let (moves, mode, speed) =
        (Vec::from_iter(all.moves().iter().enumerate()), all.mode(), all.speed());
    let mut splicer = Splicer::default();
    for moves in moves.chunks(PLACES_IN_A_MESSAGE) {
        let out = &mut splicer.out;
        let requests = Vec::from_iter(moves.iter().map(|&(at, next)| {
            let (z, yaw) = (all.zs().map(|it| it.get(at)), all.yaws().map(|it| it.get(at)));
            let place = schema::PlaceArgs {
                to: Some(next.to()),
                mode,
                speed,
                z,
                yaw,
                ..Default::default()
            };
            let body = Some(schema::Place::create(out, &place).as_union_value());
            let (id, entity, body_type) = (request.id(), next.entity(), Body::Place);
            Request::create(out, &schema::RequestArgs { id, entity, map: None, body_type, body })
        }));
        let requests = Some(out.create_vector(&requests));
        let batch = Batch::create(out, &schema::BatchArgs { requests, ..Default::default() });
        let message = splicer.finish(batch, |bytes| Arc::<[u8]>::from(bytes));
        let batch = verified(&message).map_err(|bad| Error::Invalid(bad.to_string()))?;
        for place in batch.requests().unwrap_or_default() {
            jobs.push(Job::new(number, &message, place, message.len() / moves.len())?);
        }
    }
    Ok(())
}
