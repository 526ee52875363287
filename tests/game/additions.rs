//! Slots, groups and poses over the link.

use crate::peer::ids;
use crate::schema::backend::*;
use crate::schema::frame::{Kind, Readers};
use crate::stage::Stage;

#[test]
fn slots_groups_and_poses_are_set_asked_about_and_read_back() {
    let stage = Stage::new();
    let mut game = stage.link();
    let size = Some(&Size::new(640, 640));
    put!(
        game,
        "hill",
        OpenMap(OpenMapArgs { size: size, pose: true, max_z: Some(50), z_rate: 99 })
    );
    let (kind, spot) = (Some(Kind::Npc), Point::new(16, 16));
    for id in 1..=5 {
        put!(game, (id, "hill"), Spawn(SpawnArgs { kind: kind, at: Some(&spot), z: 7, yaw: 90.0 }));
    }
    let state = Some(game.out.create_vector(b"mana"));
    put!(game, 1, SetSlot(SetSlotArgs { readers: Readers::Group, number: 3, state: state }));
    put!(game, 1, SetGroup(SetGroupArgs { group: 12 }));
    put!(game, 1, SetPose(SetPoseArgs { yaw: Some(-0.5) }));
    put!(game, 2, Place(PlaceArgs { to: Some(&spot), z: Some(200) }));
    put!(game, 3, Teleport(TeleportArgs { to: Some(&spot), z: Some(0), yaw: Some(0.0) }));
    put!(game, 4, Step(StepArgs { to: Some(&spot), z: Some(50) }));
    let moves = Some(game.out.create_vector(&[Placement::new(5, &spot)]));
    let zs = Some(game.out.create_vector(&[-3_i16]));
    put!(game, 0, PlaceAll(PlaceAllArgs { moves: moves, zs: zs }));
    game.settle();

    let high = ask!(game, "hill", Query(QueryArgs { question: Question::All, min_z: Some(51) }));
    assert_eq!(high.entities().unwrap().get(0).z(), 200);
    assert_eq!(ids(high), [2]);
    let all = Some(game.out.create_vector(&[1_u64, 2, 3, 4, 5]));
    let settings = ask!(game, 0, ReadEntities(ReadEntitiesArgs { ids: all })).settings().unwrap();
    let poses = Vec::from_iter(settings.iter().map(|it| (it.z(), it.yaw())));
    assert_eq!(poses, [(7, 359.5), (200, 90.0), (0, 0.0), (50, 90.0), (-3, 90.0)]);
    let (group, slot) = (settings.get(0).group(), settings.get(0).slots().unwrap().get(0));
    assert_eq!((group, slot.readers(), slot.number()), (12, Readers::Group, 3));
    assert_eq!(slot.state().unwrap().bytes(), b"mana");
    let hill = ask!(game, "hill", ReadMap(ReadMapArgs { opening: true })).maps().unwrap().get(0);
    let opening = hill.opening().unwrap();
    assert_eq!((opening.pose(), opening.max_z(), opening.z_rate()), (true, Some(50), 99));
}
