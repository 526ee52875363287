//! Reads a rival's frames for the audit.

use nearcast::__private::workload::{Game, Received, STATE_BYTES, check_player};
use nearcast::Pos;

use super::intake::{NO_ONE, WALK};

#[derive(Default)]
pub struct Client {
    /// This tick's, or empty.
    pub frame: Vec<u8>,
    received: Received,
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn bytes(&mut self, length: u32) -> Result<Vec<u8>, &'static str> {
        self.0.split_off(..length as usize).map(Vec::from).ok_or("a frame ends too soon")
    }

    fn words<const COUNT: usize>(&mut self) -> Result<[u32; COUNT], &'static str> {
        let bytes = self.bytes(4 * COUNT as u32)?;
        Ok(std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at])))
    }
}

impl Client {
    pub fn check(&mut self, game: &Game, player: u32) -> Result<(), String> {
        self.received.messages.clear();
        if !self.frame.is_empty() {
            self.read(player).map_err(|fault| format!("player {player}: {fault}"))?;
            self.frame.clear();
        }
        // The rivals are spared keeping messages in the order of sending, which their bytes give.
        self.received.messages.sort_by(|a, b| a.1.cmp(&b.1));
        check_player(game, player, &self.received)
    }

    fn read(&mut self, player: u32) -> Result<(), &'static str> {
        let (mut frame, Received { entities, messages }) =
            (Reader(&self.frame), &mut self.received);
        let [gones, appears, moves] = frame.words()?;
        for _ in 0..gones {
            let [id] = frame.words()?;
            entities.remove(&id).ok_or("a stranger is gone")?;
        }
        for _ in 0..appears {
            let [id, _, _, x, y, length] = frame.words()?;
            if entities.insert(id, (Pos::new(x as i32, y as i32), frame.bytes(length)?)).is_some() {
                return Err("a second appear");
            }
        }
        for _ in 0..moves {
            let [who, to] = frame.words()?;
            if who & !WALK != player {
                let (pos, _) = entities.get_mut(&(who & !WALK)).ok_or("a move of a stranger")?;
                let nearest = |held: i32, low: u32| held + ((low as i32 - held + 512) & 1023) - 512;
                *pos = Pos::new(nearest(pos.x, to & 1023), nearest(pos.y, to >> 10 & 1023));
            }
        }
        while !frame.0.is_empty() {
            let [about, length] = frame.words()?;
            let bytes = frame.bytes(length)?;
            if bytes.len() != STATE_BYTES {
                messages.push(((about != NO_ONE).then_some(about), bytes));
            } else if about != player {
                entities.get_mut(&about).ok_or("a state of a stranger")?.1 = bytes;
            }
        }
        Ok(())
    }
}
