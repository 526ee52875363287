//! Classes of tile and bodies over the link.

use crate::peer::ids;
use crate::schema::backend::*;
use crate::schema::frame::{Kind, TileChange, TileClass};
use crate::stage::Stage;

#[test]
fn classes_masks_and_bodies_are_set_asked_about_and_read_back() {
    let stage = Stage::new();
    let mut game = stage.link();
    let [first, second] = [1, 2].map(|x| Point::new(x, 0));
    let classes = Some(game.out.create_vector(&[ClassedTile::new(&first, TileClass::Water)]));
    put!(game, "pond", OpenMap(OpenMapArgs { size: Some(&Size::new(128, 32)), classes: classes }));
    let fence = TileClass::Fence;
    put!(game, "pond", SetTileClass(SetTileClassArgs { tile: Some(&second), tile_class: fence }));
    let [shore, water] = [16, 48].map(|x| Point::new(x, 16));
    for id in [1, 2] {
        let kind = Some(Kind::Npc);
        put!(
            game,
            (id, "pond"),
            Spawn(SpawnArgs { kind: kind, at: Some(&shore), crosses: 9, body: 5 })
        );
    }
    put!(game, 2, SetCrosses(SetCrossesArgs { crosses: 0 }));
    put!(game, 2, SetBody(SetBodyArgs { radius: 32 }));
    game.settle();

    for (crosses, yes) in [(0, false), (9, true)] {
        let (question, at, to) = (Question::CanWalk, Some(&shore), Some(&water));
        let answer = ask!(
            game,
            "pond",
            Query(QueryArgs { question: question, at: at, to: to, crosses: crosses })
        );
        assert_eq!(answer.yes(), yes);
    }
    let (question, shape) = (Question::Within, game.circle(&water, 0));
    assert_eq!(ids(ask!(game, "pond", Query(QueryArgs { question: question, shape: shape }))), [2]);
    let both = Some(game.out.create_vector(&[1_u64, 2]));
    let settings = ask!(game, 0, ReadEntities(ReadEntitiesArgs { ids: both })).settings().unwrap();
    assert_eq!(
        Vec::from_iter(settings.iter().map(|it| (it.crosses(), it.body()))),
        [(9, 5), (1, 32)]
    );
    let pond = ask!(game, "pond", ReadMap(ReadMapArgs { walls: true })).maps().unwrap().get(0);
    assert_eq!(pond.classes().unwrap().bytes(), [0, 3, 0, 0]);
    assert!(pond.doors().unwrap().iter().eq([&TileChange::new(2, 0, true, fence)]));
}
