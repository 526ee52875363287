//! The host's own thread. It tells the protocol's node what has happened (`running`), carries out its
//! orders in the world (`orders`) and elsewhere (`errands`), and answers the server and the backend link
//! (`calls`). It never waits for etcd or the store, and no tick waits for it.

mod calls;
mod errands;
mod orders;
mod running;
mod state;

pub(super) use state::{Driver, Mail, Outfit};
