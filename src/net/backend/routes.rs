//! Which host of a cluster a request goes to, and which other requests it keeps its order with.
//!
//! The rule is: to the host of the map that it names, or else to that of its entity. A request that has
//! no use for a map goes to its entity, whatever it names.

use super::values::required;
use crate::base::error::{Error, Result};
use crate::wire::generated::backend::{Audience, Body, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// To the host of `Request.entity`.
    Entity,
    /// To the host of `Request.map`.
    Map,
    /// The same, unless the id lives on another.
    Spawn,
    /// To the host of the entity, once the map is open.
    Teleport,
    /// To the host with the least load.
    OpenMap,
    /// To every host, after all earlier requests and before all later ones.
    Everywhere,
}

/// A request keeps its order with all that share an entity or its map.
#[derive(Clone, Copy, Debug)]
pub(super) struct Course<'a> {
    pub(super) route: Route,
    pub(super) entity: Option<u64>,
    pub(super) other: Option<u64>,
    pub(super) map: Option<&'a str>,
}

impl<'a> Course<'a> {
    pub(super) fn of(request: Request<'a>) -> Result<Course<'a>> {
        let (id, map) = (request.entity(), request.map());
        let (route, entity, map) = match request.body_type() {
            Body::Locate => return Err(Error::Invalid("`Locate` is for gateways".into())),
            Body::Settle
            | Body::ListMaps
            | Body::ListEntities
            | Body::ReadEntities
            | Body::Save => (Route::Everywhere, None, None),
            Body::OpenMap => (Route::OpenMap, None, Some(required("map", map)?)),
            Body::Spawn => (Route::Spawn, Some(id), Some(required("map", map)?)),
            _ if map.is_none() => (Route::Entity, Some(id), None),
            Body::Teleport => (Route::Teleport, Some(id), map),
            _ if id != 0 && !is_about_a_map(request) => (Route::Entity, Some(id), None),
            _ => (Route::Map, Some(id).filter(|&id| id != 0), map),
        };
        let other = (request.body_as_pin().map(|it| it.other()))
            .or_else(|| request.body_as_spectate()?.through())
            .or_else(|| request.body_as_set_task()?.other())
            .or_else(|| Some(request.body_as_attach()?.carrier()));
        Ok(Course { route, entity, other, map })
    }

    /// Whether the later requests for its map wait for it. A teleport is with another host than they.
    pub(super) fn holds_map(self) -> bool {
        self.route != Route::Teleport
    }
}

fn is_about_a_map(request: Request<'_>) -> bool {
    match request.body_as_tell() {
        Some(tell) => matches!(tell.to(), Audience::Area | Audience::Map),
        None => matches!(
            request.body_type(),
            Body::Query
                | Body::ReadMap
                | Body::CloseMap
                | Body::SetTile
                | Body::SetTileClass
                | Body::AddRegion
                | Body::RemoveRegion
                | Body::AddPortal
                | Body::RemovePortal
                | Body::AddHazard
                | Body::RemoveHazard
                | Body::Launch
                | Body::RemoveProjectile
                | Body::SetSeams
        ),
    }
}
