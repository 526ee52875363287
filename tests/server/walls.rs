//! What walls hide is not on the wire.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use nearcast::client::Client;
use nearcast::{Audience, Kind, MapOptions, Pos, Spawn, Tile, TileClass};

use crate::stage::*;

/// Keeps every byte that is read.
struct Tap(TcpStream, Vec<u8>);

impl Read for Tap {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

impl Write for Tap {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn a_player_walking_in_a_closed_room_leaves_no_trace(way: Way) {
    const ID: u64 = 0x5EC2_E7ED_0DD1_D5AA;
    let traces: [&[u8]; 3] = [&ID.to_le_bytes(), b"a red cloak", b"a whisper"];
    let mut stage = Stage::with(way, MapOptions::new().walls_hide(true), |server| server);
    // The seam runs through the room.
    for (x, y) in (60..=66).flat_map(|x| (57..=66).map(move |y| (x, y))) {
        let is_wall = [60, 66].contains(&x) || [57, 66].contains(&y);
        patiently(|| stage.world.set_tile(stage.map, Tile::new(x, y), is_wall));
    }
    let (inside, outside) = (Pos::new(61 * 32 + 2, 2000), Pos::new(60 * 32 - 2, 2000));
    let last = Tile::new(66, 66);
    eventually(|| stage.world.query(stage.map).unwrap().tile_class(last) == TileClass::Wall);
    let spawn = Spawn::new(ID, Kind::Player, stage.map, inside).state(traces[1]);
    let hermit = stage.world.spawn(spawn).unwrap();
    let mut hidden = stage.join(ID, inside);
    stage.spawn(1, Kind::Player, outside);
    let mut spy =
        entered(Client::over(Tap(socket(stage.address), Vec::new()), Some(&token(1))).unwrap());

    let mut frames_until_own_step = |spy: &mut Client<Tap>, stage: &mut Stage| {
        for _ in 0..5 {
            stage.world.set_state(hermit, traces[1]).unwrap();
            stage.world.send(Audience::Viewers(hermit), traces[2]).unwrap();
            stroll(&mut hidden);
        }
        let start = spy.stream_mut().1.len();
        stroll(spy);
        let (mut rest, mut count) = (&spy.stream_mut().1[start..], 0);
        while let Ok(frame) = crate::schema::frame::size_prefixed_root_as_frame(rest) {
            count += usize::from(frame.tick() != 0);
            rest = &rest[4 + u32::from_le_bytes(rest[..4].try_into().unwrap()) as usize..];
        }
        count
    };
    let has = |spy: &mut Client<Tap>, trace: &[u8]| {
        spy.stream_mut().1.windows(trace.len()).any(|it| it == trace)
    };
    assert_eq!(frames_until_own_step(&mut spy, &mut stage), 1);
    assert_eq!(traces.map(|it| has(&mut spy, it)), [false; 3]);

    stage.world.set_tile(stage.map, Tile::new(60, 62), false).unwrap();
    until_view(&mut spy, |view| view.get(ID).is_some());
    assert!(frames_until_own_step(&mut spy, &mut stage) > 1);
    assert_eq!(traces.map(|it| has(&mut spy, it)), [true; 3]);
}

both_ways!(a_player_walking_in_a_closed_room_leaves_no_trace);
