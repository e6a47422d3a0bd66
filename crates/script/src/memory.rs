//! The heap of a runtime: it has a limit, and it can be put back as it was.
//!
//! All that QuickJS knows lives in these blocks. Copying them back and freeing the newer ones therefore
//! gives a runtime that no script has touched, in a tenth of the time that building one takes.
//!
//! QuickJS has a limit of its own, but a script can catch that error, and it can surface as a thrown
//! `null`. This one leaves a mark that says what happened.

use rquickjs::allocator::Allocator;
use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::rc::Rc;

/// Granted past the limit, so that the engine can still build the error that says where it stopped.
const RESERVE: usize = 8 << 20;

/// The `place` of a block that is part of the image. It stays allocated, whatever QuickJS does with it.
const IMAGED: usize = usize::MAX;

/// Precedes each block.
#[repr(C, align(16))]
struct Header {
    size: usize,
    /// Its index among the recent blocks, or [`IMAGED`].
    place: usize,
}

#[derive(Default)]
struct Blocks {
    limit: usize,
    exhausted: bool,
    /// The live blocks that are newer than the image, and the sum of their sizes.
    recent: Vec<*mut Header>,
    used: usize,
    image: Vec<(*mut Header, Box<[MaybeUninit<u8>]>)>,
}

/// Clones share one heap. It is never freed: a process has one runtime, for as long as it lives.
#[derive(Clone)]
pub struct Heap(Rc<RefCell<Blocks>>);

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size_of::<Header>() + size, align_of::<Header>())
        .expect("sizes are within the limit")
}

fn contents(header: *mut Header) -> *mut u8 {
    header.wrapping_add(1).cast()
}

fn header(contents: *mut u8) -> *mut Header {
    contents.cast::<Header>().wrapping_sub(1)
}

impl Heap {
    pub fn new(limit: usize) -> Self {
        Self(Rc::new(RefCell::new(Blocks { limit: limit.min(usize::MAX / 4), ..Blocks::default() })))
    }

    pub fn is_exhausted(&self) -> bool {
        self.0.borrow().exhausted
    }

    /// Takes an image of the heap, to which [`Heap::restore`] goes back.
    pub fn save(&self) {
        let Blocks { recent, used, image, .. } = &mut *self.0.borrow_mut();
        image.extend(recent.drain(..).map(|header| (header, Box::default())));
        *used = 0;
        for (header, copy) in image {
            // SAFETY: the block is live and has this size.
            unsafe {
                (**header).place = IMAGED;
                *copy = std::slice::from_raw_parts(contents(*header).cast(), (**header).size).into();
            }
        }
    }

    /// # Safety
    ///
    /// QuickJS must not be running, and Rust must hold exactly the values that it held at the last save.
    pub unsafe fn restore(&self) {
        let Blocks { recent, used, image, exhausted, .. } = &mut *self.0.borrow_mut();
        (*used, *exhausted) = (0, false);
        // SAFETY: all these blocks are live, and the image holds no pointer to a recent one.
        unsafe {
            for header in recent.drain(..) {
                alloc::dealloc(header.cast(), layout((*header).size));
            }
            for (header, copy) in image {
                contents(*header).copy_from_nonoverlapping(copy.as_ptr().cast(), copy.len());
            }
        }
    }
}

impl Blocks {
    /// Whether a block may grow by so much.
    fn grants(&mut self, more: usize) -> bool {
        let wanted = self.used.saturating_add(more);
        self.exhausted |= wanted > self.limit;
        wanted <= self.limit + RESERVE
    }

    /// Enters a new allocation of `layout(size)`, unless it is null.
    unsafe fn adopt(&mut self, allocation: *mut u8, size: usize) -> *mut u8 {
        let header = allocation.cast::<Header>();
        if header.is_null() {
            self.exhausted = true;
            return null_mut();
        }
        // SAFETY: the allocation has room for a header, and its alignment.
        unsafe { header.write(Header { size, place: self.recent.len() }) };
        self.recent.push(header);
        self.used += size;
        contents(header)
    }

    /// Takes a recent block off the books.
    unsafe fn disown(&mut self, Header { size, place }: Header) {
        self.recent.swap_remove(place);
        self.used -= size;
        if let Some(&moved) = self.recent.get(place) {
            // SAFETY: every recent block is live.
            unsafe { (*moved).place = place };
        }
    }
}

// SAFETY: each block comes from the global allocator, is aligned to 16, and has its size in its header.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        let mut blocks = self.0.borrow_mut();
        if !blocks.grants(size) {
            return null_mut();
        }
        // SAFETY: the layout is never empty.
        unsafe { blocks.adopt(alloc::alloc(layout(size)), size) }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let size = count.saturating_mul(size);
        let block = self.alloc(size);
        if !block.is_null() {
            // SAFETY: the block has just been given this size.
            unsafe { block.write_bytes(0, size) };
        }
        block
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            let Header { size, place } = header(block).read();
            if place != IMAGED {
                self.0.borrow_mut().disown(Header { size, place });
                alloc::dealloc(header(block).cast(), layout(size));
            }
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, new_size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(new_size);
        }
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            let Header { size, place } = header(block).read();
            if place == IMAGED {
                let copy = self.alloc(new_size);
                if !copy.is_null() {
                    copy.copy_from_nonoverlapping(block, size.min(new_size));
                }
                return copy;
            }
            let mut blocks = self.0.borrow_mut();
            if !blocks.grants(new_size.saturating_sub(size)) {
                return null_mut();
            }
            let moved = alloc::realloc(header(block).cast(), layout(size), layout(new_size).size());
            if !moved.is_null() {
                blocks.disown(Header { size, place });
            }
            blocks.adopt(moved, new_size)
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { (*header(block)).size }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_restore_undoes_any_use(steps in prop::collection::vec((0..3u8, 0..9usize, 1..300usize), 0..40)) {
            let mut heap = Heap::new(1 << 20);
            let imaged: Vec<_> = (1..5).map(|size| (heap.calloc(size, 8), size * 8)).collect();
            heap.save();
            let mut live: Vec<_> = imaged.iter().map(|(block, _)| *block).collect();
            // SAFETY: `live` holds the blocks that have not been freed, and each is used within its size.
            unsafe {
                for (step, at, size) in steps {
                    let old = if at < live.len() { live.swap_remove(at) } else { null_mut() };
                    if step == 0 && !old.is_null() {
                        old.write(1);
                        heap.dealloc(old);
                    } else {
                        live.push(heap.realloc(old, size));
                        live[live.len() - 1].write_bytes(1, size);
                    }
                }
                let recent = live.iter().filter(|block| imaged.iter().all(|(old, _)| old != *block));
                prop_assert_eq!(heap.0.borrow().used, recent.map(|block| Heap::usable_size(*block)).sum::<usize>());
                heap.restore();
                for (block, size) in imaged {
                    prop_assert_eq!(std::slice::from_raw_parts(block, size), vec![0; size]);
                }
            }
        }
    }
}
