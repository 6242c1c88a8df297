//! Tests of checkpoints that keep their older values in segments.

use std::collections::BTreeMap;

use super::*;

/// Holds segments in memory, and counts the bytes written.
#[derive(Default)]
struct MemorySegmentStore {
    segments: Mutex<BTreeMap<SegmentId, Arc<[u8]>>>,
    written_bytes: Mutex<usize>,
}

impl SegmentStore for MemorySegmentStore {
    fn create_segment(
        &self,
        write_bytes: &mut dyn FnMut(&mut dyn io::Write) -> io::Result<SegmentId>,
    ) -> io::Result<SegmentId> {
        let mut bytes = Vec::new();
        let id = write_bytes(&mut bytes)?;
        *self.written_bytes.lock().unwrap() += bytes.len();
        self.segments.lock().unwrap().insert(id, bytes.into());
        Ok(id)
    }

    fn open_segment(&self, id: SegmentId) -> io::Result<Box<dyn SegmentReader>> {
        let bytes = self.segments.lock().unwrap().get(&id).cloned();
        Ok(Box::new(io::Cursor::new(bytes.ok_or(io::ErrorKind::NotFound)?)))
    }
}

#[test]
fn segments_store_each_value_once() {
    let memory_store = Arc::new(MemorySegmentStore::default());
    let store: Arc<dyn SegmentStore> = memory_store.clone();
    let load_game = |rule: &Rule, mut checkpoint: &[u8]| {
        let options = LoadOptions { segments: Some(store.clone()), ..LoadOptions::default() };
        let mut game =
            Game::load_with_options(rule.clone(), Isa::best(), &mut checkpoint, options)?;
        game.settings.tuning = &SMALL_TUNING;
        io::Result::Ok(game)
    };
    let (rule, mut rng, mut checkpoint) = (parse_rule("0.5242"), Rng::with_seed(17), Vec::new());
    let mut game = create_game(&rule, &SMALL_TUNING);
    advance_until(&mut game, 100_000, is_windowed);
    for max_heap in (800_000..=1_500_000).step_by(100_000) {
        game.advance(&Goal::heaps(max_heap), &mut |_| false).unwrap();
        checkpoint.clear();
        let ids = game.save_with_segments(&mut checkpoint, &store).unwrap();
        assert_eq!(Game::list_segments(&mut &checkpoint[..]).unwrap(), ids);
        assert!(checkpoint.len() < 300_000, "{} bytes at heap {max_heap}", checkpoint.len());
        if rng.bool() {
            game = load_game(&rule, &checkpoint).unwrap();
        }
    }
    assert!((1_200_000..=1_500_001).contains(&*memory_store.written_bytes.lock().unwrap()));
    let values = compute_reference_values(&rule, 1_500_000);
    assert_matches_reference(&load_game(&rule, &checkpoint).unwrap(), &values, &mut rng);

    // A truncated game continues after a partly used segment, and a plain save includes all values.
    let mut truncated = game.twin(&rule, 1_000_000).unwrap().unwrap();
    truncated.advance(&Goal::heaps(1_500_000), &mut |_| false).unwrap();
    truncated.save_with_segments(&mut io::sink(), &store).unwrap();
    reload_game(&mut truncated);
    assert_matches_reference(&truncated, &values, &mut rng);

    let id = Game::list_segments(&mut &checkpoint[..]).unwrap()[0];
    memory_store.segments.lock().unwrap().insert(id, [1, 2, 3].into());
    let get_error_kind = || load_game(&rule, &checkpoint).err().map(|error| error.kind());
    assert_eq!(get_error_kind(), Some(io::ErrorKind::InvalidData));
    memory_store.segments.lock().unwrap().remove(&id);
    assert_eq!(get_error_kind(), Some(io::ErrorKind::InvalidData));
}
