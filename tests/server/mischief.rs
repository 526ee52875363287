//! Connections that misbehave, for a loopback server that the caller has started.

use std::io::{self, Cursor, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nearcast::client::Client;
use nearcast::{Mode, Pos, Step};

/// The bytes of a guest's hello, and of what `then` sends after it.
pub fn requests(then: impl FnOnce(&mut Client<Cursor<Vec<u8>>>)) -> (Vec<u8>, Vec<u8>) {
    let mut client = Client::over(Cursor::new(Vec::new()), None).unwrap();
    let hello = std::mem::take(client.stream_mut()).into_inner();
    then(&mut client);
    (hello, client.stream_mut().get_ref().clone())
}

type Trick = fn(&mut TcpStream, &AtomicBool) -> io::Result<()>;

/// Each trick over and over, on a thread of its own.
pub struct Mischief {
    over: Arc<AtomicBool>,
    threads: Vec<JoinHandle<u32>>,
}

impl Mischief {
    pub fn start(server: SocketAddr) -> Mischief {
        assert!(server.ip().is_loopback());
        let over = Arc::new(AtomicBool::new(false));
        let tricks: [Trick; 6] = [garbage, oversized, dribble, flood, never_read, reset];
        let threads = tricks.map(|trick| {
            let over = Arc::clone(&over);
            thread::spawn(move || {
                let mut rounds = 0;
                while !over.load(Relaxed) {
                    if let Ok(mut stream) =
                        TcpStream::connect_timeout(&server, Duration::from_secs(1))
                    {
                        stream.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
                        stream.set_write_timeout(Some(Duration::from_millis(200))).unwrap();
                        // Being cut off is the usual end of a trick.
                        let _ = trick(&mut stream, &over);
                        rounds += 1;
                    }
                    thread::sleep(Duration::from_millis(20));
                }
                rounds
            })
        });
        Mischief { over, threads: threads.into() }
    }

    /// Gives how many connections each trick made.
    pub fn stop(mut self) -> Vec<u32> {
        self.over.store(true, Relaxed);
        self.threads.drain(..).map(|thread| thread.join().unwrap()).collect()
    }
}

impl Drop for Mischief {
    fn drop(&mut self) {
        self.over.store(true, Relaxed);
    }
}

fn await_close(stream: &mut TcpStream) -> io::Result<()> {
    stream.read_to_end(&mut Vec::new()).map(drop)
}

fn garbage(stream: &mut TcpStream, _: &AtomicBool) -> io::Result<()> {
    let noise = std::iter::repeat_with(|| fastrand::u8(..)).take(200);
    stream.write_all(&200u32.to_le_bytes().into_iter().chain(noise).collect::<Vec<u8>>())?;
    await_close(stream)
}

fn oversized(stream: &mut TcpStream, _: &AtomicBool) -> io::Result<()> {
    stream.write_all(&u32::MAX.to_le_bytes())?;
    await_close(stream)
}

fn dribble(stream: &mut TcpStream, over: &AtomicBool) -> io::Result<()> {
    for byte in requests(|_| {}).0.into_iter().take_while(|_| !over.load(Relaxed)) {
        stream.write_all(&[byte])?;
        thread::sleep(Duration::from_secs(1));
    }
    Ok(())
}

fn flood(stream: &mut TcpStream, over: &AtomicBool) -> io::Result<()> {
    let (hello, step) =
        requests(|client| client.step(Step::new(Mode::Walk, Pos::new(1, 1))).unwrap());
    let steps = step.repeat(1000);
    stream.write_all(&hello)?;
    while !over.load(Relaxed) {
        stream.write_all(&steps)?;
    }
    Ok(())
}

fn never_read(stream: &mut TcpStream, over: &AtomicBool) -> io::Result<()> {
    let (hello, refresh) = requests(|client| client.refresh().unwrap());
    stream.write_all(&hello)?;
    while !over.load(Relaxed) {
        stream.write_all(&refresh)?;
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

fn reset(stream: &mut TcpStream, _: &AtomicBool) -> io::Result<()> {
    let (hello, message) = requests(|client| client.send(&[7; 100]).unwrap());
    socket2::SockRef::from(&*stream).set_linger(Some(Duration::ZERO))?;
    stream.write_all(&[&hello, &message[..50]].concat())?;
    stream.read(&mut [0]).map(drop)
}
