// Reads one frame into a view, in the protocol's order, and notes the first rule that it breaks.
#nullable enable
using System;
using F = Nearcast.FrameField;
using E = Nearcast.EnterField;

namespace Nearcast
{
    public sealed partial class View
    {
        const int MapSide = 1 << 20;
        const uint HandleBits = 0xFF_FFFF;

        /// <summary>
        /// Applies one whole frame, size prefix included. One that breaks a rule has
        /// <see cref="Nearcast.Update.Violation"/> set, and as much of it is applied as makes sense.
        /// </summary>
        public Update Apply(ReadOnlySpan<byte> bytes)
        {
            Update.Restart();
            try
            {
                Read(Table.Root(bytes));
            }
            catch (Violation violation)
            {
                Update.Violation ??= violation;
            }
            IsExact &= Update.Violation == null;
            return Update;
        }

        /// <summary>The record at fault is skipped, and the frame is read on.</summary>
        bool Require(bool holds, Rule rule, string detail)
        {
            if (!holds) Update.Violation ??= new Violation(rule, detail);
            return holds;
        }

        static bool IsAfter(uint tick, uint other) => unchecked((int)(tick - other)) > 0;

        static bool IsAboutTheWorld(in Table frame)
        {
            for (int field = 1; field < frame.FieldCount; field++)
            {
                if (frame.Has(field) && (field < (int)F.Ping || field > (int)F.Close)) return true;
            }
            return false;
        }

        void Read(in Table frame)
        {
            uint tick = Update.Tick = frame.Word((int)F.Tick) ?? 0;
            (Update.Ping, Update.Pong) = (frame.Word((int)F.Ping), frame.Word((int)F.Pong));
            if (frame.Has((int)F.Close))
            {
                Table close = frame.Child((int)F.Close);
                var code = (CloseCode)close.Byte((int)CloseField.Code, 0);
                Update.Close = new Close(code > CloseCode.Shutdown ? CloseCode.Other : code, close.Text((int)CloseField.Text));
            }
            if (tick == 0 && !IsAboutTheWorld(frame)) return;
            if (!AwaitsEnter && !IsAfter(tick, Tick)) throw new Violation(Rule.TickOrder, $"tick {tick} follows tick {Tick}");
            if (frame.Has((int)F.Enter)) Enter(frame.Child((int)F.Enter), tick);
            if (AwaitsEnter || Map == null) throw new Violation(Rule.NotEntered, "the first frame has no enter");
            (Tick, Update.IsApplied) = (tick, true);

            ReadOnlySpan<byte> payload = frame.Vector((int)F.Payload, 1);
            ReadEntities(frame, Map, ref payload);
            ReadNotes(frame, ref payload);
            ReadSlots(frame);
            ReadOwn(frame, Map);
            ReadGround(frame, Map);
            ReadRides(frame);
            ReadProjectiles(frame, Map);
            if (frame.Word((int)F.Checksum) is uint checksum)
            {
                Update.Checked = true;
                Require(checksum == Checksum(), Rule.Checksum, "the view does not add up to the server's");
            }
        }

        static Pos Pair(in Table enter, E x, E y) => new Pos((int)(enter.Word((int)x) ?? 0), (int)(enter.Word((int)y) ?? 0));

        void Enter(in Table enter, uint tick)
        {
            var map = new MapInfo(enter.Text((int)E.Map))
            {
                Size = Pair(enter, E.Width, E.Height),
                Tile = Pair(enter, E.TileWidth, E.TileHeight),
                Block = Pair(enter, E.BlockWidth, E.BlockHeight),
                Radius = Pair(enter, E.RadiusX, E.RadiusY),
                Margin = (int)(enter.Word((int)E.Margin) ?? 0),
                TickMs = enter.Word((int)E.TickMs) ?? 0,
                WallsHide = enter.Byte((int)E.WallsHide, 0) != 0,
            };
            ReadOnlySpan<byte> heights = enter.Inline((int)E.Heights, 8), state = enter.Vector((int)E.State, 1);
            if (!heights.IsEmpty)
            {
                map.Heights = new Heights
                {
                    MinZ = (short)heights.U16(0), MaxZ = (short)heights.U16(2), Rate = heights.U16(4), FromGame = heights[6] != 0,
                };
            }
            static bool IsSize(Pos size) => size.X > 0 && size.Y > 0 && size.X <= MapSide && size.Y <= MapSide;
            (uint handle, Pos pos, byte dir) = (enter.Word((int)E.Handle) ?? 0, Pair(enter, E.X, E.Y), enter.Byte((int)E.Dir, 8));
            (ulong id, ulong hash, Pose pose) = (enter.Long((int)E.Id), enter.Long((int)E.TerrainHash), enter.Inline((int)E.Pose, 4).PoseAt(0));
            (uint wants, uint hostTick) = (enter.Word((int)E.Wants) ?? 0, enter.Word((int)E.HostTick) ?? 0);
            if (!enter.Has((int)E.Map) || !IsSize(map.Size) || !IsSize(map.Tile) || map.Block.X == 0 || map.Block.Y == 0
                || handle - 1 >= HandleBits || dir > 8)
            {
                throw new Violation(Rule.Malformed, "enter gives an impossible map or player");
            }
            if (!map.Contains(pos)) throw new Violation(Rule.OffMap, "the player enters off the map");

            spares.Add(entities.Span);
            entities.Clear();
            byHandle.Clear();
            byId.Clear();
            hazards.Clear();
            rides.Clear();
            projectiles.Clear();
            projectileIndexes.Clear();
            tiles.Clear();
            terrains.Enter(hash);
            (Map, Tick, Wants, rules) = (map, tick, (Wants)wants, new StepRules { Crosses = 1 });
            (AwaitsEnter, IsExact, Update.Enter) = (false, true, true);
            TickShift = Has(Wants.Clock) ? unchecked(tick - hostTick) : 0;
            Hold(handle, id, Kind.Player, (pos, (Dir)dir, pose), state);
        }

        void Hold(uint handle, ulong id, Kind kind, (Pos, Dir, Pose) place, ReadOnlySpan<byte> state)
        {
            Entity entity = spares.Count > 0 ? spares.Pop() : new Entity();
            (entity.handle, entity.index, entity.toldIn, entity.moved) = (handle, entities.Count, Tick, false);
            (entity.Id, entity.Kind) = (id, kind);
            (entity.Pos, entity.Dir, entity.Pose) = place;
            entity.Restate(state);
            entity.EmptySlots();
            entity.track.Rest(new Point(entity.Pos, entity.Pose));
            entities.Add(entity);
            byHandle[handle] = byId[id] = entity;
        }

        Entity? Held(uint handle)
        {
            Require(byHandle.TryGetValue(handle, out Entity? entity), Rule.UnknownHandle, "a handle is named that is not held");
            return entity;
        }

        bool Take(ref ReadOnlySpan<byte> payload, uint length, out ReadOnlySpan<byte> taken)
        {
            bool fits = Require(length <= payload.Length, Rule.Payload, "the lengths add up to more than the payload");
            taken = payload.Slice(0, fits ? (int)length : 0);
            payload = payload.Slice(taken.Length);
            return fits;
        }

        void ReadEntities(in Table frame, MapInfo map, ref ReadOnlySpan<byte> payload)
        {
            ReadOnlySpan<byte> gone = frame.Vector((int)F.Gone, 4), appear = frame.Vector((int)F.Appear, 24);
            ReadOnlySpan<byte> moves = frame.Vector((int)F.Moves, 8), longMoves = frame.Vector((int)F.LongMoves, 16);
            // One for each appear, then for each long move, then for each move.
            ReadOnlySpan<byte> poses = frame.Vector((int)F.Poses, 4);
            int ofLongMoves = appear.Length / 6, ofMoves = ofLongMoves + longMoves.Length / 4;
            Require(poses.Length == (map.Heights == null ? 0 : ofMoves + moves.Length / 2), Rule.Payload, "the poses do not match");

            for (int at = 0; at < gone.Length; at += 4) Forget(gone.U32(at));
            for (int at = 0; at < appear.Length; at += 24)
            {
                (ulong id, uint handle, Pos pos) = (appear.U64(at), appear.U32(at + 8), appear.PosAt(at + 12));
                (Kind kind, Dir dir) = ((Kind)appear[at + 20], (Dir)appear[at + 21]);
                if (Take(ref payload, appear.U16(at + 22), out ReadOnlySpan<byte> state)
                    && Require(handle - 1 < HandleBits && kind <= Kind.Decoration && dir <= Dir.None, Rule.Malformed, "an impossible appear")
                    && Require(!byHandle.ContainsKey(handle), Rule.SecondAppear, "a handle is held already")
                    && Require(!byId.ContainsKey(id), Rule.DuplicateId, "an id is held already")
                    && Require(map.Contains(pos), Rule.OffMap, "an entity appears off the map"))
                {
                    Hold(handle, id, kind, (pos, dir, poses.PoseAt(at / 6)), state);
                    Update.appear.Add(id);
                }
            }
            for (int at = 0; at < moves.Length; at += 8)
            {
                (uint who, uint to) = (moves.U32(at), moves.U32(at + 4));
                if (Held(who & HandleBits) is not Entity entity) continue;
                // The shifts sign-extend a ten-bit difference to -512..511.
                static int Near(uint low, int held) => held + (unchecked((int)low - held) << 22 >> 22);
                var move = new Move
                {
                    Entity = entity, From = entity.Pos, To = new Pos(Near(to, entity.Pos.X), Near(to >> 10, entity.Pos.Y)),
                    Mode = (Mode)(who >> 24 & 3), Face = (Face)(who >> 26 & 3), Dir = (Dir)(who >> 28), Speed = (ushort)(to >> 20),
                };
                Moved(move, poses.PoseAt(ofMoves + at / 2), map);
            }
            for (int at = 0; at < longMoves.Length; at += 16)
            {
                if (Held(longMoves.U32(at)) is not Entity entity) continue;
                var move = new Move
                {
                    Entity = entity, From = entity.Pos, To = longMoves.PosAt(at + 4), Speed = longMoves.U16(at + 12),
                    Mode = (Mode)longMoves[at + 14], Face = (Face)(longMoves[at + 15] >> 4 & 3), Dir = (Dir)(longMoves[at + 15] & 15),
                };
                Moved(move, poses.PoseAt(ofLongMoves + at / 4), map);
            }
        }

        void Forget(uint handle)
        {
            if (Held(handle) is not Entity entity || !Require(entity.index > 0, Rule.UnknownHandle, "gone names the player itself")) return;
            byHandle.Remove(handle);
            byId.Remove(entity.Id);
            entities[entities.Count - 1].index = entity.index;
            entities.RemoveAt(entity.index);
            spares.Add(entity);
            Update.gone.Add(entity.Id);
        }

        void Moved(in Move move, Pose pose, MapInfo map)
        {
            Entity entity = move.Entity;
            bool isFresh = entity.toldIn == Tick;
            if (Require(move.Mode <= Mode.Teleport && move.Face <= Face.Jump && move.Dir <= Dir.None, Rule.Malformed, "an impossible move")
                && Require(!(isFresh && entity.moved), Rule.TwoMoves, "an entity moves twice")
                && Require(!isFresh || move.From == move.To, Rule.Contradiction, "an entity moves away from where it appears")
                && Require(map.Contains(move.To), Rule.OffMap, "an entity moves off the map"))
            {
                (entity.toldIn, entity.moved, entity.Pos, entity.Pose) = (Tick, true, move.To, pose);
                if (move.Dir != Dir.None) entity.Dir = move.Dir;
                Update.moves.Add(move);
            }
        }

        void ReadNotes(in Table frame, ref ReadOnlySpan<byte> payload)
        {
            ReadOnlySpan<byte> states = frame.Vector((int)F.States, 8), messages = frame.Vector((int)F.Messages, 8);
            for (int at = 0; at < states.Length && Take(ref payload, states.U32(at + 4), out ReadOnlySpan<byte> state); at += 8)
            {
                if (Held(states.U32(at)) is not Entity entity) continue;
                entity.Restate(state);
                Update.states.Add(entity.Id);
            }
            for (int at = 0; at < messages.Length && Take(ref payload, messages.U32(at + 4), out ReadOnlySpan<byte> bytes); at += 8)
            {
                Update.messageBytes.Add(bytes);
                ulong? about = messages.U32(at) == 0 ? null : Held(messages.U32(at))?.Id;
                Update.messages.Add(new Message { About = about, Bytes = Update.messageBytes.Last(bytes.Length) });
            }
            Require(payload.IsEmpty, Rule.Payload, "some bytes belong to nothing");
        }

        void ReadSlots(in Table frame)
        {
            ReadOnlySpan<byte> notes = frame.Vector((int)F.Slots, 8), payload = frame.Vector((int)F.SlotPayload, 1);
            for (int at = 0; at < notes.Length && Take(ref payload, notes.U16(at + 4), out ReadOnlySpan<byte> bytes); at += 8)
            {
                (Readers readers, byte number) = ((Readers)notes[at + 6], notes[at + 7]);
                if (Require(readers <= Readers.All && number < Entity.SlotsEach, Rule.Malformed, "an unknown slot")
                    && Held(notes.U32(at)) is Entity entity)
                {
                    entity.Fill(readers, number, bytes);
                    Update.slots.Add(new SlotChange { Id = entity.Id, Readers = readers, Number = number });
                }
            }
            Require(payload.IsEmpty, Rule.Payload, "some bytes belong to no slot");
        }

        void ReadOwn(in Table frame, MapInfo map)
        {
            (uint? speeds, uint? reset) = (frame.Word((int)F.Speeds), frame.Word((int)F.Reset));
            if (speeds is uint both) (WalkSpeed, RunSpeed) = ((ushort)(both & 0xFFFF), (ushort)(both >> 16));
            Reset = reset ?? Reset;
            Require(!Update.Enter || (speeds != null && reset != null), Rule.Malformed, "enter comes without speeds or a reset number");

            ReadOnlySpan<byte> told = frame.Inline((int)F.Correction, 12);
            if (!told.IsEmpty
                && Require(reset != null && told[8] <= 8 && told[9] <= (byte)Reason.Occupied, Rule.Malformed, "an impossible correction")
                && Require(map.Contains(told.PosAt(0)), Rule.OffMap, "a correction is off the map"))
            {
                Entity me = entities[0];
                (me.Pos, me.Dir, me.Pose) = (told.PosAt(0), (Dir)told[8], frame.Inline((int)F.CorrectionPose, 4).PoseAt(0));
                Update.Correction = new Correction { Pos = me.Pos, Dir = me.Dir, Pose = me.Pose, Reason = (Reason)told[9] };
            }

            ReadOnlySpan<byte> answered = frame.Inline((int)F.Answered, 2), echo = frame.Inline((int)F.Echo, 8);
            if (!answered.IsEmpty && answered.U16(0) != 0) Update.Answered = answered.U16(0);
            if (!echo.IsEmpty) Update.Echo = (echo.U32(0), echo.I32(4));
            if (!frame.Vector((int)F.Ticket, 1).IsEmpty) Ticket = frame.Text((int)F.Ticket);
            if (frame.Has((int)F.StepRules)) (rules, Update.StepRules) = (RulesIn(frame.Inline((int)F.StepRules, 32)), true);
        }

        static StepRules RulesIn(ReadOnlySpan<byte> told)
        {
            static Grant? GrantOf(uint range, uint ms) => ms > 0 ? new Grant { Range = range, Ms = ms } : (Grant?)null;
            return new StepRules
            {
                Charge = GrantOf(told.U32(8), told.U32(12)),
                Teleport = GrantOf(told.U32(16), told.U32(20)),
                Crosses = Math.Max(told[24], (byte)1),
                Euclidean = told[25] != 0,
                CutCorners = told[26] != 0,
                Occupancy = told[27] != 0,
                SolidActors = told[28] != 0,
                Rooted = told[29] != 0,
                Steers = told[30] != 0 ? told.PosAt(0) : (Pos?)null,
                Carried = told[31] != 0,
            };
        }

        void ReadGround(in Table frame, MapInfo map)
        {
            ReadOnlySpan<byte> changes = frame.Vector((int)F.Tiles, 12);
            for (int at = 0; at < changes.Length; at += 12)
            {
                (Pos tile, var special) = (changes.PosAt(at), (TileClass)changes[at + 9]);
                if (!Require(map.HasTile(tile.X, tile.Y), Rule.OffMap, "a tile off the map changes")) continue;
                bool isSpecial = special > TileClass.Wall && special <= TileClass.Thicket;
                tiles[tile] = changes[at + 8] == 0 ? TileClass.Ground : isSpecial ? special : TileClass.Wall;
                Update.tiles.Add(tile);
            }

            // One that ended may be gone already, so an unknown id breaks no rule.
            ReadOnlySpan<byte> gone = frame.Vector((int)F.HazardsGone, 8), added = frame.Vector((int)F.Hazards, 32);
            for (int index = hazards.Count - 1; index >= 0; index--)
            {
                bool isGone = !IsAfter(hazards[index].Ends, Tick);
                for (int at = 0; at < gone.Length; at += 8) isGone |= gone.U64(at) == hazards[index].Id;
                if (!isGone) continue;
                Update.hazardsGone.Add(hazards[index].Id);
                hazards.RemoveAt(index);
            }
            for (int at = 0, held = hazards.Count; at < added.Length; at += 32)
            {
                var hazard = new Hazard
                {
                    Id = added.U64(at), Look = added.U32(at + 8), Corner = added.PosAt(at + 12), Size = added.PosAt(at + 20), Ends = added.U32(at + 28),
                };
                int index = 0;
                while (index < held && hazards[index].Id != hazard.Id) index++;
                if (index < held) hazards[index] = hazard;
                else hazards.Add(hazard);
                Update.hazards.Add(hazard.Id);
            }
            Violation? damage = terrains.Take(frame.Vector((int)F.Terrain, 1), map, Update.pieces);
            Update.Violation ??= damage;
        }

        void ReadRides(in Table frame)
        {
            ReadOnlySpan<byte> ended = frame.Vector((int)F.RidesEnded, 4), begun = frame.Vector((int)F.Rides, 20);
            for (int at = 0; at < ended.Length; at += 4)
            {
                if (Require(rides.Remove(ended.U32(at), out Ride ride), Rule.UnknownHandle, "a ride ends that is not held"))
                {
                    Update.ridesEnded.Add(ride.Rider);
                }
            }
            for (int at = 0; at < begun.Length; at += 20)
            {
                if (Held(begun.U32(at)) is not Entity rider || Held(begun.U32(at + 4)) is not Entity carrier) continue;
                rides[rider.handle] = new Ride { Rider = rider.Id, Carrier = carrier.Id, Offset = begun.PosAt(at + 8), Steers = begun[at + 16] != 0 };
                Update.rides.Add(rider.Id);
            }
        }

        void ReadProjectiles(in Table frame, MapInfo map)
        {
            ReadOnlySpan<byte> gone = frame.Vector((int)F.ProjectilesGone, 24), told = frame.Vector((int)F.Projectiles, 32);
            for (int at = 0; at < gone.Length; at += 24)
            {
                var cause = (ProjectileEnd)Math.Min(gone[at + 16], (byte)ProjectileEnd.Unseen);
                if (!Require(projectileIndexes.Remove(gone.U64(at), out int index), Rule.UnknownHandle, "a projectile goes that is not held")) continue;
                projectiles.RemoveAt(index);
                if (index < projectiles.Count) projectileIndexes[projectiles[index].Id] = index;
                Require(cause == ProjectileEnd.Unseen || map.Contains(gone.PosAt(at + 8)), Rule.OffMap, "a projectile ends off the map");
                Update.projectilesGone.Add(new ProjectileGone { Id = gone.U64(at), Cause = cause, At = gone.PosAt(at + 8) });
            }
            for (int at = 0; at < told.Length; at += 32)
            {
                var projectile = new Projectile
                {
                    Id = told.U64(at), Look = told.U32(at + 8), From = told.PosAt(at + 12), Velocity = new Pos((short)told.U16(at + 20), (short)told.U16(at + 22)),
                    Tick = Tick, DelayMs = told.U32(at + 24), Ms = told.U32(at + 28) == 0 ? (uint?)null : told.U32(at + 28),
                };
                if (Require(map.Contains(projectile.From), Rule.OffMap, "a projectile is off the map")
                    && Require(projectileIndexes.TryAdd(projectile.Id, projectiles.Count), Rule.SecondAppear, "a projectile is held already"))
                {
                    projectiles.Add(projectile);
                    Update.projectiles.Add(projectile.Id);
                }
            }
        }

        uint Checksum()
        {
            const ulong Golden = 0x9E37_79B9_7F4A_7C15;
            uint sum = 0;
            foreach (Entity entity in entities.Span)
            {
                ulong mixed = unchecked(((ulong)entity.handle << 40 | (ulong)(uint)entity.Pos.X << 20 | (uint)entity.Pos.Y) * Golden);
                sum = unchecked(sum + (uint)((mixed ^ mixed >> 32) * Golden >> 32));
            }
            return sum;
        }
    }
}
