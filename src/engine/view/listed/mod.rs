//! The general way to a frame: compare the list of what the client holds with the scene. It needs no
//! record of earlier ticks, and it is where caps, level of detail and budgets apply.

mod band;
mod belt;
mod budget;
mod cap;
mod diff;
mod implied;
mod poses;
mod seats;
mod serve;

pub(super) use belt::ListedFrames;
