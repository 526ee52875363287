//! The game's end of the backend link, over a blocking socket.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use flatbuffers::{FlatBufferBuilder, WIPOffset};

use crate::wire::generated::backend::{
    Batch, BatchArgs, Body, Hello, HelloArgs, Report, Request, RequestArgs,
};

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Link {
    stream: TcpStream,
    out: FlatBufferBuilder<'static>,
    requests: Vec<WIPOffset<Request<'static>>>,
    report: Vec<u8>,
}

/// A request without its body.
#[derive(Clone, Copy, Default)]
pub(super) struct Head<'a> {
    pub(super) id: u64,
    pub(super) entity: u64,
    pub(super) map: Option<&'a str>,
}

impl Link {
    pub(super) fn connect(address: SocketAddr, secret: &str) -> io::Result<Link> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let out = FlatBufferBuilder::new();
        let mut link = Link { stream, out, requests: Vec::new(), report: Vec::new() };
        let secret = Some(link.out.create_vector(secret.as_bytes()));
        let hello = Hello::create(
            &mut link.out,
            &HelloArgs { version: 1, secret, no_moves: true, ..<_>::default() },
        );
        link.send_batch(BatchArgs { hello: Some(hello), ..Default::default() })?;
        Ok(link)
    }

    /// Adds a request to the next batch.
    pub(super) fn put<T>(
        &mut self,
        Head { id, entity, map }: Head<'_>,
        body_type: Body,
        body: impl FnOnce(&mut FlatBufferBuilder<'static>) -> WIPOffset<T>,
    ) {
        let body = Some(body(&mut self.out).as_union_value());
        let map = map.map(|name| self.out.create_string(name));
        let request = RequestArgs { id, entity, map, body_type, body };
        self.requests.push(Request::create(&mut self.out, &request));
    }

    pub(super) fn send(&mut self) -> io::Result<()> {
        let requests = Some(self.out.create_vector(&std::mem::take(&mut self.requests)));
        self.send_batch(BatchArgs { requests, ..Default::default() })
    }

    fn send_batch(&mut self, batch: BatchArgs<'static>) -> io::Result<()> {
        let batch = Batch::create(&mut self.out, &batch);
        self.out.finish_size_prefixed(batch, None);
        let sent = self.stream.write_all(self.out.finished_data());
        self.out.reset();
        sent
    }

    pub(super) fn receive(&mut self) -> io::Result<Report<'_>> {
        let mut length = [0; 4];
        self.stream.read_exact(&mut length)?;
        self.report.clear();
        self.report.extend(length);
        self.report.resize(4 + u32::from_le_bytes(length) as usize, 0);
        self.stream.read_exact(&mut self.report[4..])?;
        flatbuffers::size_prefixed_root::<Report>(&self.report).map_err(io::Error::other)
    }
}
