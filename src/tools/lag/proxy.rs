//! A TCP proxy on loopback that holds bytes back.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Each way takes half of the round trip, give or take half of the jitter. Bytes keep their order.
pub struct Proxy {
    address: SocketAddr,
    /// Both ends of each connection. None once it is dropped.
    sockets: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Proxy {
    /// Listens on a free port, for clients of `server`.
    pub fn start(server: SocketAddr, round_trip: Duration, jitter: Duration) -> io::Result<Proxy> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let sockets = Arc::new(Mutex::new(Some(Vec::new())));
        let proxy = Proxy { address: listener.local_addr()?, sockets: Arc::clone(&sockets) };
        let delay = (round_trip.saturating_sub(jitter) / 2, jitter.min(round_trip));
        thread::Builder::new().spawn(move || {
            for client in listener.incoming().flatten() {
                let mut sockets = sockets.lock();
                let Some(sockets) = sockets.as_mut() else { break };
                // A client that cannot be passed on is dropped, as the server would have refused it.
                let _ = TcpStream::connect(server).and_then(|server| {
                    carry(client.try_clone()?, server.try_clone()?, delay)?;
                    carry(server.try_clone()?, client.try_clone()?, delay)?;
                    sockets.extend([client, server]);
                    Ok(())
                });
            }
        })?;
        Ok(proxy)
    }

    /// Where clients connect.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Ends the connections that it has.
    pub fn cut(&self) {
        for socket in self.sockets.lock().iter_mut().flat_map(|sockets| sockets.drain(..)) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
        *self.sockets.lock() = None;
        // Wakes the listener's thread, which then ends.
        let _ = TcpStream::connect(self.address);
    }
}

fn carry(
    mut from: TcpStream,
    mut to: TcpStream,
    (least, jitter): (Duration, Duration),
) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, receiver) = mpsc::sync_channel::<(Instant, Vec<u8>)>(4096);
    thread::Builder::new().spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let due = Instant::now() + least + jitter.mul_f64(fastrand::f64());
            if sender.send((due, buffer[..count].to_vec())).is_err() {
                break;
            }
        }
    })?;
    thread::Builder::new().spawn(move || {
        let _ = receiver.iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        let _ = to.shutdown(Shutdown::Both);
    })?;
    Ok(())
}
